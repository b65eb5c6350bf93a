"""The objective that MLLT and fMLLR share, maximised one row at a time (Gales, 1998).

With W = [A] or [A b], and w_i its row i:

    Q(W) = count ln|det A| + sum over i of (w_i . linear[i] - w_i quadratic[i] w_i / 2)
"""

from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.core.jit import kernel

_LEAST_EIGENVALUE = 1e-6  # of a matrix with unit diagonal; the sums are taken in single precision


@dataclass(frozen=True, eq=False)
class TransformStats:
    count: float
    linear: Array  # float64 (dim, width)
    quadratic: Array  # float64 (dim, width, width)

    def __add__(self, other: "TransformStats") -> "TransformStats":
        return TransformStats(
            self.count + other.count, self.linear + other.linear, self.quadratic + other.quadratic
        )

    def scaled(self, factor: float) -> "TransformStats":
        return TransformStats(factor * self.count, factor * self.linear, factor * self.quadratic)

    @property
    def identity(self) -> Array:
        return np.eye(*self.linear.shape)

    def objective(self, transform: Array) -> float:
        log_det = np.linalg.slogdet(transform[:, : len(transform)])[1]
        squares = np.einsum("ij,ijk,ik->", transform, self.quadratic, transform)
        return float(self.count * log_det + np.vdot(transform, self.linear) - squares / 2)

    def gain(self, transform: Array) -> float:
        """The rise in the objective over leaving the features as they are."""
        return self.objective(transform) - self.objective(self.identity)


def best_transform(stats: TransformStats, iterations: int, free: Array | None = None) -> Array | None:
    """The transform that maximises the objective, or None if the frames do not determine one.

    `free` (dim, width) marks the entries to estimate, which include the diagonal; the others are 0.
    """
    transform = stats.identity
    free = np.ones(transform.shape, bool) if free is None else free
    both_free = free[:, :, None] & free[:, None, :]
    quadratic = np.where(both_free, stats.quadratic, np.eye(transform.shape[1]))
    if not is_well_conditioned(quadratic):
        return None
    inverses = np.linalg.inv(quadratic) * both_free
    pulls = np.einsum("ijk,ik->ij", inverses, stats.linear)
    _sweep_rows(
        transform, packed(inverses, np.float64), packed(pulls, np.float64), float(stats.count), iterations
    )
    return transform


def is_well_conditioned(matrices: Array) -> bool:
    """Whether symmetric matrices are clearly positive definite, whatever the scale of each dimension."""
    diagonals = np.diagonal(matrices, axis1=-2, axis2=-1)
    try:
        np.linalg.cholesky(matrices - _LEAST_EIGENVALUE * diagonals[..., None] * np.eye(matrices.shape[-1]))
    except np.linalg.LinAlgError:
        return False
    return True


@kernel
def _sweep_rows(transform: Array, inverses: Array, pulls: Array, count: float, iterations: int) -> None:
    """From the identity, set each row in turn to its optimum: step * (cofactors . inverse) + pull."""
    dim, width = transform.shape
    cofactors = np.zeros((dim, dim))  # the transposed inverse of A, kept current by rank-one updates
    for i in range(dim):
        cofactors[i, i] = 1.0
    direction = np.empty(width)
    for _ in range(iterations):
        for i in range(dim):
            own, row = cofactors[i], transform[i]
            for k in range(width):
                direction[k] = 0.0
            for j in range(dim):
                weight, inverse_row = own[j], inverses[i, j]
                for k in range(width):
                    direction[k] += weight * inverse_row[k]
            curvature = slope = 0.0
            for j in range(dim):
                curvature += own[j] * direction[j]
                slope += own[j] * pulls[i, j]
            # Of the two roots of curvature step^2 + slope step = count, the smaller gives the maximum.
            root = np.sqrt(slope * slope + 4.0 * curvature * count)
            step = 2.0 * count / (slope + root if slope >= 0.0 else slope - root)
            for k in range(width):
                row[k] = step * direction[k] + pulls[i, k]
            for k in range(dim):
                own[k] *= step / count
            for j in range(dim):
                if j != i:
                    other = cofactors[j]
                    overlap = 0.0
                    for k in range(dim):
                        overlap += other[k] * row[k]
                    for k in range(dim):
                        other[k] -= overlap * own[k]
