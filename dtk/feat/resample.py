"""Changes the sampling rate with the filter that Kaldi uses: a sinc under a Hann window."""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dtk.core.arrays import Array

_ZERO_CROSSINGS = 6
_CUTOFF = 0.99  # Of the lower Nyquist frequency.
_TILE = 32  # Output samples that one matrix computes.


def resample(samples: Array, old_rate: int, new_rate: int) -> Array:
    """A mono float32 signal at another rate."""
    if old_rate == new_rate or not len(samples):
        return samples
    step, period, reach, tiles = _filters(old_rate, new_rate)
    length = -(-len(samples) * new_rate // old_rate)
    periods = -(-length // period)
    padded = np.zeros(periods * step + 2 * reach, np.float32)
    padded[reach : reach + len(samples)] = samples
    inputs = sliding_window_view(padded, step + 2 * reach)[::step]
    result = np.empty((periods, period), np.float32)
    for outputs, taps, weights in tiles:
        result[:, outputs] = np.ascontiguousarray(inputs[:, taps]) @ weights
    return result.ravel()[:length]


@lru_cache(8)
def _filters(old_rate: int, new_rate: int) -> tuple[int, int, int, list[tuple[slice, slice, Array]]]:
    """Every `step` inputs give `period` outputs, with `reach` more inputs to either side.

    That linear map is a band, which is stored as tiles of (outputs, inputs, weights).
    """
    common = math.gcd(old_rate, new_rate)
    repeats = max(1, _TILE * common // new_rate)
    step, period = repeats * old_rate // common, repeats * new_rate // common
    cutoff = _CUTOFF * min(old_rate, new_rate) / 2 / old_rate  # In cycles per input sample.
    half_width = _ZERO_CROSSINGS / (2 * cutoff)
    reach = math.ceil(half_width)
    tiles = []
    for first in range(0, period, _TILE):
        centres = reach + np.arange(first, min(first + _TILE, period)) * step / period
        taps = slice(int(centres[0]) - reach, int(centres[-1]) + reach + 1)
        lags = np.arange(taps.start, taps.stop)[:, None] - centres
        hann = np.where(abs(lags) < half_width, 0.5 + 0.5 * np.cos(np.pi * lags / half_width), 0)
        weights = 2 * cutoff * np.sinc(2 * cutoff * lags) * hann
        tiles.append((slice(first, first + _TILE), taps, weights.astype(np.float32)))
    return step, period, reach, tiles
