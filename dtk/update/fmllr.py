"""Feature-space MLLR: the affine map of one speaker's features that a model finds most likely."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.core.grouping import group_sums
from dtk.core.jit import kernel
from dtk.update.row_by_row import TransformStats, best_transform

_FRAMES_AT_ONCE = 256  # so that their products stay in the cache


@dataclass(frozen=True)
class FmllrOptions:
    fmllr_update_type: Annotated[Literal["full", "diag"], "Estimate a full matrix, or a scale a feature."] = (
        "full"
    )
    fmllr_min_count: Annotated[float, "Frames, with the prior's, that a full transform needs."] = 500.0
    fmllr_min_count_diag: Annotated[float, "Frames that a diagonal transform needs."] = 50.0
    fmllr_tau: Annotated[float, "Frames' worth of prior that pulls towards the identity."] = 300.0
    fmllr_num_iters: Annotated[int, "Passes over the rows of the transform."] = 40

    def __post_init__(self) -> None:
        if not 0 <= self.fmllr_tau < np.inf or self.fmllr_num_iters < 1:
            raise DtkError("--fmllr-tau must be finite and at least 0, and --fmllr-num-iters at least 1")


@dataclass(frozen=True, eq=False)
class Adaptation:
    transform: Array  # float32 (dim, dim + 1): [A b], which maps x to A x + b
    kind: Literal["full", "diag", "identity"]
    frames: float  # weighted
    gain: float  # in the auxiliary function, summed over the frames


class Fmllr:
    """Estimates transforms towards diagonal Gaussians with these (Gaussians, dim) means and variances.

    `weights` say how often each Gaussian occurs in the prior. Threads may share an instance.
    """

    def __init__(self, means: Array, variances: Array, weights: Array, options: FmllrOptions) -> None:
        self._options = options
        self._dim = means.shape[1]
        # Working about the means' centre keeps single precision accurate for features far from 0.
        self._origin = means.mean(axis=0).astype(np.float32)
        self._natural = np.hstack((1 / variances, (means - self._origin) / variances)).astype(np.float32)
        self._prior = self._expected_stats(means, variances, weights) if options.fmllr_tau else None

    def no_stats(self) -> TransformStats:
        dim = self._dim
        return TransformStats(0.0, np.zeros((dim, dim + 1)), np.zeros((dim, dim + 1, dim + 1)))

    def stats(self, feats: Array, posteriors: tuple[Array, Array, Array]) -> TransformStats:
        """What the estimate needs from these frames; `posteriors` are (frame, Gaussian, value)."""
        frames, gaussians, values = posteriors
        natural = group_sums(self._natural, gaussians, frames, values, len(feats))
        used = np.flatnonzero(natural[:, 0])
        precisions, targets = np.hsplit(natural[used], 2)
        extended = np.ones((len(used), self._dim + 1), np.float32)
        extended[:, :-1] = feats[used] - self._origin
        linear = targets.T.astype(np.float64) @ extended.astype(np.float64)
        return TransformStats(float(values.sum()), linear, _weighted_scatters(extended, precisions))

    def estimate(self, stats: TransformStats) -> Adaptation:
        """The fullest kind of transform that the frames support."""
        options = self._options
        smoothed = stats if self._prior is None else stats + self._prior.scaled(options.fmllr_tau)

        def attempt(kind: Literal["full", "diag"], min_count: float, free: Array) -> Adaptation | None:
            if stats.count <= 0 or stats.count < min_count:
                return None
            if (transform := best_transform(smoothed, options.fmllr_num_iters, free)) is None:
                return None
            gain = stats.gain(transform)
            transform[:, -1] += self._origin - transform[:, :-1] @ self._origin
            return Adaptation(transform.astype(np.float32), kind, stats.count, gain)

        diagonal = stats.identity > 0
        diagonal[:, -1] = True
        min_full = (
            options.fmllr_min_count - options.fmllr_tau if options.fmllr_update_type == "full" else np.inf
        )
        return (
            attempt("full", min_full, np.ones_like(diagonal))
            or attempt("diag", options.fmllr_min_count_diag, diagonal)
            or Adaptation(stats.identity.astype(np.float32), "identity", stats.count, 0.0)
        )

    def _expected_stats(self, means: Array, variances: Array, weights: Array) -> TransformStats:
        """The statistics of one frame drawn from the Gaussians themselves, whose optimum is the identity."""
        every, weights = np.arange(len(means)), weights / weights.sum()
        stats = self.stats(means, (every, every, weights))
        dims = np.arange(self._dim)
        stats.quadratic[:, dims, dims] += (weights[:, None] / variances).T @ variances
        return stats


def _weighted_scatters(vectors: Array, weights: Array) -> Array:
    """For each column i of `weights`, the sum over rows t of weights[t, i] vectors[t] vectors[t]'."""
    width = vectors.shape[1]
    rows, columns = np.triu_indices(width)
    upper = np.zeros((weights.shape[1], len(rows)))
    products = np.empty((_FRAMES_AT_ONCE, len(rows)), np.float32)
    for start in range(0, len(vectors), _FRAMES_AT_ONCE):
        block = slice(start, start + _FRAMES_AT_ONCE)
        _pair_products(vectors[block], products)
        upper += weights[block].T @ products[: len(vectors[block])]
    scatters = np.empty((len(upper), width, width))
    scatters[:, rows, columns] = scatters[:, columns, rows] = upper
    return scatters


@kernel
def _pair_products(vectors: Array, products: Array) -> None:
    """Row t of `products` becomes the upper triangle of vectors[t] vectors[t]'."""
    width = vectors.shape[1]
    for t in range(len(vectors)):
        position = 0
        for i in range(width):
            tail, out = vectors[t, i:], products[t, position:]
            first = tail[0]
            for j in range(width - i):
                out[j] = first * tail[j]
            position += width - i
