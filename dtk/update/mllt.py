"""The maximum likelihood linear transform: a rotation under which diagonal covariances fit best."""

from itertools import pairwise

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.update.row_by_row import TransformStats, best_transform

_GAUSSIANS_AT_ONCE = 256


def mllt_stats(
    feats: Array, posteriors: tuple[Array, Array, Array], means: Array, variances: Array
) -> TransformStats:
    """quadratic[i] is the sum over Gaussians of the frames' scatter about the mean, over variance i.

    `posteriors` are (frame, Gaussian, value). Each Gaussian's scatter is formed once, so the more frames
    are given together, the less each costs.
    """
    frames, gaussians, values = posteriors
    dim = feats.shape[1]
    order = np.argsort(gaussians, kind="stable")
    frames, roots = frames[order], np.sqrt(values[order, None], dtype=np.float32)
    bounds = np.searchsorted(gaussians[order], np.arange(len(means) + 1))
    means, precisions = means.astype(np.float32), (1 / variances).astype(np.float32)

    quadratic = np.zeros((dim, dim * dim))
    for first in range(0, len(means), _GAUSSIANS_AT_ONCE):
        block = slice(first, first + _GAUSSIANS_AT_ONCE)
        edges = bounds[first : block.stop + 1]
        deviations = feats.take(frames[edges[0] : edges[-1]], axis=0)
        deviations -= np.repeat(means[block], np.diff(edges), axis=0)
        deviations *= roots[edges[0] : edges[-1]]
        scatters = np.empty((len(edges) - 1, dim, dim), deviations.dtype)
        for scatter, (start, end) in zip(scatters, pairwise((edges - edges[0]).tolist())):
            np.dot(deviations[start:end].T, deviations[start:end], out=scatter)
        quadratic += precisions[block].T @ scatters.reshape(-1, dim * dim)
    return TransformStats(float(values.sum()), np.zeros((dim, dim)), quadratic.reshape(dim, dim, dim))


def mllt_transform(stats: TransformStats, iterations: int = 200) -> Array:
    """The square matrix by which to multiply both the features and the means."""
    rotation = best_transform(stats, iterations)
    if rotation is None:
        raise DtkError("the frames are too few for MLLT, or a feature is constant or repeats others")
    return rotation
