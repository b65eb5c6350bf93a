"""How loud frames are, judged from their features."""

import math

import numpy as np

from dtk.core.arrays import Array
from dtk.feat.options import FbankOptions, MfccOptions

_DECIBELS = 10 / math.log(10)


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
