"""The features of a recording of any length."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from dtk.core.arrays import Array
from dtk.feat.extract import extract
from dtk.feat.options import FbankOptions, MfccOptions
from dtk.io.audio import audio_extent, read_audio

_BLOCK, _OVERLAP = 6000, 100  # frames


def recording_features(
    path: Path, options: MfccOptions | FbankOptions, start: float = 0, end: float = -1
) -> Array:
    """The audio is read a minute at a time, so that memory holds little more than the features."""
    stop, shift = audio_extent(path)[0] if end == -1 else end, options.seconds_per_frame
    plain, blocks = replace(options, subtract_mean=False), []
    firsts = range(0, max(int((stop - start) / shift) - 2 * _OVERLAP, 1), _BLOCK)
    for first in firsts:
        lead, reach = min(first, _OVERLAP), start + (first + _BLOCK + _OVERLAP) * shift
        last = first == firsts[-1]
        audio = read_audio(path, start + (first - lead) * shift, end if last else reach)
        blocks.append(extract(audio, plain, str(first))[lead : None if last else lead + _BLOCK])
    feats = np.concatenate(blocks)
    return feats - feats.mean(axis=0) if options.subtract_mean else feats
