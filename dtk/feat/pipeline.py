"""From raw features to what a model sees: normalisation, deltas, splicing and transforms, in that order."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import check_range, require
from dtk.core.errors import DtkError, UnusableUtterance

_VARIANCE_FLOOR = 1e-10


@dataclass(frozen=True)
class Pipeline:
    """Kaldi's apply-cmvn | add-deltas | splice-feats | transform-feats."""

    norm_means: Annotated[bool, "Subtract the speaker's mean."] = True
    norm_vars: Annotated[bool, "Divide by the speaker's standard deviation too."] = False
    delta_order: Annotated[int, "Orders of time derivative to append; 0 for none."] = 2
    delta_window: Annotated[int, "Frames to each side in a derivative."] = 2
    left_context: Annotated[int, "Earlier frames to splice on."] = 0
    right_context: Annotated[int, "Later frames to splice on."] = 0

    def __post_init__(self) -> None:
        require(self.norm_means or not self.norm_vars, "norm_vars", "false when --norm-means is")
        check_range(0, 5, delta_order=self.delta_order)
        check_range(1, 20, delta_window=self.delta_window)
        check_range(0, 50, left_context=self.left_context, right_context=self.right_context)

    def apply(self, feats: Array, stats: Array | None = None, *transforms: Array | None) -> Array:
        """Float32 (frames, dim). `stats` are the speaker's `cmvn_stats`; by default, this utterance's."""
        feats = np.asarray(feats, np.float32)
        check_usable(feats)
        if self.norm_means:
            feats = normalise(feats, cmvn_stats(feats) if stats is None else stats, self.norm_vars)
        if self.delta_order:
            feats = add_deltas(feats, self.delta_order, self.delta_window)
        if self.left_context or self.right_context:
            feats = splice(feats, self.left_context, self.right_context)
        for matrix in transforms:
            if matrix is not None:
                feats = apply_transform(feats, matrix)
        return feats


UNCHANGED = Pipeline(norm_means=False, delta_order=0)


def check_usable(feats: Array) -> None:
    if not feats.size:
        raise UnusableUtterance("it has no frames")
    if not (finite := np.isfinite(feats)).all():
        raise UnusableUtterance(f"frame {np.argmin(finite.all(axis=1))} holds a value that is not finite")


def cmvn_stats(feats: Array) -> Array:
    """Kaldi's layout, which adds across utterances: [[sums, count], [sums of squares, 0]]."""
    values, ones = feats.astype(np.float64), np.ones(len(feats))
    stats = np.zeros((2, feats.shape[1] + 1))
    stats[0, :-1], stats[0, -1], stats[1, :-1] = ones @ values, len(feats), ones @ np.square(values)
    return stats


def normalise(feats: Array, stats: Array, variances: bool) -> Array:
    if stats.shape != (2, feats.shape[1] + 1):
        raise DtkError(f"CMVN statistics of shape {stats.shape} do not fit {feats.shape[1]} coefficients")
    if not (stats[0, -1] > 0 and np.isfinite(stats).all()):
        raise UnusableUtterance("its CMVN statistics are empty or not finite")
    mean, mean_square = stats[:, :-1] / stats[0, -1]
    centred = feats - mean.astype(np.float32)
    if variances:
        centred /= np.sqrt(np.maximum(mean_square - mean**2, _VARIANCE_FLOOR)).astype(np.float32)
    return centred


def add_deltas(feats: Array, order: int, window: int) -> Array:
    """Appends regression slopes. The first and last frames repeat beyond the ends."""
    frames, dim = feats.shape
    reach = order * window
    padded = feats.take(np.arange(-reach, frames + reach), axis=0, mode="clip")
    shifted = np.stack([padded[lag : lag + frames].ravel() for lag in range(2 * reach + 1)])
    by_order = (_delta_filters(order, window) @ shifted).reshape(order + 1, frames, dim)
    return np.concatenate(by_order, axis=1)


@lru_cache
def _delta_filters(order: int, window: int) -> Array:
    """A row of weights on neighbouring frames for each order, from 0."""
    lags = np.arange(-window, window + 1)
    rows = [np.ones(1)]
    for _ in range(order):
        rows.append(np.convolve(rows[-1], lags / (lags @ lags)))
    return np.array([np.pad(row, (len(rows[-1]) - len(row)) // 2) for row in rows], np.float32)


def splice(feats: Array, left: int, right: int) -> Array:
    neighbours = np.arange(len(feats))[:, None] + np.arange(-left, right + 1)
    return feats.take(neighbours, axis=0, mode="clip").reshape(len(feats), -1)


def apply_transform(feats: Array, matrix: Array) -> Array:
    """A linear transform, or an affine one if the matrix has a last column of offsets."""
    dim = feats.shape[1]
    if matrix.shape[1] not in (dim, dim + 1):
        raise DtkError(f"a transform with {matrix.shape[1]} columns does not fit features of dimension {dim}")
    matrix = matrix.astype(np.float32, copy=False)
    if not np.isfinite(matrix).all():
        raise DtkError("a transform holds a value that is not finite")
    result = feats @ matrix[:, :dim].T
    if matrix.shape[1] > dim:
        result += matrix[:, dim].copy()
    return result
