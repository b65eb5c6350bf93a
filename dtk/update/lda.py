"""Linear discriminant analysis, with pdfs as the classes."""

from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.core.grouping import group_sums

_LEAST_VARIANCE = 1e-8  # of a direction within the classes, when every feature has unit variance


@dataclass(frozen=True, eq=False)
class LdaStats:
    classes: Array  # float64 (classes, dim + 1): the sums of x, then the count
    scatter: Array  # float64 (dim, dim): the sum of x x'

    @classmethod
    def of(cls, feats: Array, frames: Array, classes: Array, values: Array, num_classes: int) -> "LdaStats":
        """Frame `frames[i]` belongs to `classes[i]` with the weight `values[i]`, which is not negative."""
        extended = np.ones((len(feats), feats.shape[1] + 1))
        extended[:, :-1] = feats
        sums = group_sums(extended, frames, classes, values, num_classes)
        extended *= np.sqrt(np.bincount(frames, values, len(feats)))[:, None]
        return cls(sums, (extended.T @ extended)[:-1, :-1])

    def __add__(self, other: "LdaStats") -> "LdaStats":
        return LdaStats(self.classes + other.classes, self.scatter + other.scatter)


def lda_transform(stats: LdaStats, dim: int) -> tuple[Array, Array]:
    """The `dim` rows that best separate the classes, and the between-class variance along every direction.

    The transformed features have unit within-class covariance. Directions that never vary are left out.
    """
    seen = stats.classes[stats.classes[:, -1] > 0]
    if len(seen) < 2:
        raise DtkError("LDA needs frames of at least two pdfs")
    sums, counts, total = seen[:, :-1], seen[:, -1:], seen[:, -1].sum()
    mean = sums.sum(axis=0) / total
    class_scatter = sums.T @ (sums / counts)
    between = class_scatter / total - np.outer(mean, mean)
    within = (stats.scatter - class_scatter) / total

    varies = np.diag(within) > 1e-10 * np.diag(stats.scatter) / total
    scale = np.where(varies, np.diag(within), np.inf) ** -0.5
    variances, axes = np.linalg.eigh(within * np.outer(scale, scale))
    usable = variances > _LEAST_VARIANCE
    if not 1 <= dim <= usable.sum():
        raise DtkError(f"--dim={dim} is not from 1 to {usable.sum()}, the features' independent dimensions")
    whiten = (axes[:, usable] / np.sqrt(variances[usable])).T * scale
    separations, directions = np.linalg.eigh(whiten @ between @ whiten.T)
    rows = directions.T[::-1][:dim] @ whiten
    # An eigenvector's sign is arbitrary: fix it, so that it does not depend on the order of the sums.
    signs = np.sign(rows[np.arange(dim), np.abs(rows).argmax(axis=1)])
    return rows * signs[:, None], separations[::-1]
