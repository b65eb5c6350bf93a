"""Gaussians with full covariance."""

from functools import cached_property

import numpy as np

from dtk.core.arrays import Array
from dtk.families.gaussian import LOG_2PI, Gaussian


class FullGaussian(Gaussian):
    """The parameters are the mean, then the covariance's lower triangle, row by row.

    The free coordinates are the mean and the covariance's Cholesky factor, with logs on its diagonal.
    """

    name = "full"

    @property
    def size(self) -> int:
        return self.dim * (self.dim + 3) // 2

    @cached_property
    def _triangle(self) -> tuple[Array, Array]:
        return np.tril_indices(self.dim)

    @cached_property
    def _on_diagonal(self) -> Array:
        return np.equal(*self._triangle)

    def _lower(self, packed: Array) -> Array:
        matrices = np.zeros((len(packed), self.dim, self.dim))
        matrices[:, *self._triangle] = packed
        return matrices

    def _symmetric(self, packed: Array) -> Array:
        lower = self._lower(packed)
        return lower + np.tril(lower, -1).mT

    def covariances(self, parameters: Array) -> Array:
        return self._symmetric(parameters[:, self.spread])

    def joined(self, means: Array, matrices: Array) -> Array:
        """Rows of parameters, from means and covariance matrices."""
        return np.hstack((means, matrices[:, *self._triangle]))

    def _cholesky(self, parameters: Array) -> Array:
        return np.linalg.cholesky(self.covariances(parameters))

    def variances(self, parameters: Array) -> Array:
        return parameters[:, self.spread][:, self._on_diagonal]

    def products(self, left: Array, right: Array) -> Array:
        return np.hstack([left[:, row, None] * right[:, : row + 1] for row in range(self.dim)])

    def sample(self, parameters: Array, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((len(parameters), self.dim))
        return self.means(parameters) + _applied(self._cholesky(parameters), noise)

    def natural(self, parameters: Array) -> Array:
        precision = np.linalg.inv(self.covariances(parameters))
        linear = _applied(precision, self.means(parameters) - self.origin)
        # T(x) holds each off-diagonal product once.
        return self.joined(linear, precision * (0.5 * np.eye(self.dim) - 1))

    def log_normaliser(self, parameters: Array) -> Array:
        covariances, centred = self.covariances(parameters), self.means(parameters) - self.origin
        distance = (centred * np.linalg.solve(covariances, centred[..., None])[..., 0]).sum(axis=1)
        return 0.5 * (distance + np.linalg.slogdet(covariances)[1] + self.dim * LOG_2PI)

    def valid(self, parameters: Array) -> bool:
        try:
            self._cholesky(parameters)
        except np.linalg.LinAlgError:
            return False
        return True

    def stiffness(self, parameters: Array, excess: Array) -> Array:
        """Minus the smallest eigenvalue of the excess of (1, x)(1, x)^T, where x is whitened."""
        first, second = self._about_mean(parameters, excess)
        whiten = np.linalg.inv(self._cholesky(parameters))
        block = np.zeros((len(parameters), self.dim + 1, self.dim + 1))
        block[:, 1:, 0] = _applied(whiten, first)
        block[:, 1:, 1:] = whiten @ self._symmetric(second) @ whiten.mT
        return -np.linalg.eigvalsh(block, UPLO="L")[:, 0]

    def floored(self, eta: Array, pooled: Array, share: float) -> Array:
        """In every direction, the variance is at least that of the floor's diagonal covariance."""
        parameters, deviations = self.from_mean_parameters(eta), np.sqrt(self._variance_floor(pooled, share))
        unit = np.outer(deviations, deviations)
        values, vectors = np.linalg.eigh(self.covariances(parameters) / unit)
        return self.joined(
            self.means(parameters), (vectors * np.maximum(values, 1)[:, None]) @ vectors.mT * unit
        )

    def free(self, parameters: Array) -> Array:
        factor = self._cholesky(parameters)
        np.log(factor, out=factor, where=np.eye(self.dim, dtype=bool))
        return self.joined(self.means(parameters), factor)

    def from_free(self, free: Array) -> Array:
        factor = self._lower(free[:, self.spread])
        np.exp(factor, out=factor, where=np.eye(self.dim, dtype=bool))
        return self.joined(self.means(free), factor @ factor.mT)

    def free_gradient(self, parameters: Array, excess: Array) -> Array:
        first, second = self._about_mean(parameters, excess)
        precision, factor = np.linalg.inv(self.covariances(parameters)), self._cholesky(parameters)
        in_factor = precision @ self._symmetric(second) @ precision @ factor
        return self.joined(_applied(precision, first), in_factor * np.where(np.eye(self.dim), factor, 1))

    def free_scale(self, parameters: Array) -> Array:
        # A coordinate moves alone, so its scale is its deviation given the others.
        deviations = np.linalg.inv(self.covariances(parameters)).diagonal(axis1=1, axis2=2) ** -0.5
        return self.joined(deviations, np.where(np.eye(self.dim), np.sqrt(0.5), deviations[..., None]))


def _applied(matrices: Array, vectors: Array) -> Array:
    return np.einsum("cij,cj->ci", matrices, vectors)
