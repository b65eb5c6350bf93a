"""The features of a recording of any length, and how loud their frames are."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from dtk.core.arrays import Array
from dtk.feat.extract import extract
from dtk.feat.options import FbankOptions, MfccOptions
from dtk.io.audio import audio_extent, read_audio

_BLOCK, _OVERLAP = 6000, 100  # frames
_DECIBELS = 10 / math.log(10)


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


def loudness(feats: Array, options: MfccOptions | FbankOptions) -> Array:
    """Each frame's level in decibels, from an arbitrary zero."""
    if isinstance(options, FbankOptions):
        return _DECIBELS * (feats if options.use_log_fbank else np.log1p(feats.clip(0))).mean(axis=1)
    scale = 1 if options.use_energy else math.sqrt(options.setting("num_mel_bins") * (1 + options.htk_compat))
    return _DECIBELS / scale * feats[:, -1 if options.htk_compat else 0]


def smoothed(values: Array, width: int) -> Array:
    """A moving average."""
    padded = np.pad(values.astype(float), (width // 2 + 1, (width - 1) // 2), "symmetric")
    sums = padded.cumsum()
    return (sums[width:] - sums[:-width]) / width


def is_loud(levels: Array) -> Array:
    """The frames that are nearly as loud as a speaker gets, which are about half of those of speech."""
    quiet, peak = np.percentile(levels, [5, 99])
    return levels > peak - 0.35 * (peak - quiet)
