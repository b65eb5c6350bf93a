"""What the diagonal and full-covariance Gaussians share."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dtk.core.arrays import Array
from dtk.families.family import Family

LOG_2PI = float(np.log(2 * np.pi))


@dataclass(frozen=True, eq=False)
class Gaussian(Family):
    """The parameters are the mean, then the (co)variances. T(x) is y = x - origin, then products of y.

    The origin changes no density. It keeps float32 squares accurate when the data lie far from 0.
    """

    origin: Array | np.float32 = np.float32(0)

    @property
    def spread(self) -> slice:
        return slice(self.dim, None)

    def means(self, parameters: Array) -> Array:
        return parameters[:, : self.dim]

    @abstractmethod
    def variances(self, parameters: Array) -> Array:
        """The variance in each dimension."""

    @abstractmethod
    def products(self, left: Array, right: Array) -> Array:
        """The entries of left right^T that the family models, for each pair of rows."""

    def statistics(self, feats: Array) -> Array:
        centred = feats - self.origin
        return np.hstack((centred, self.products(centred, centred)))

    def mean_parameters(self, parameters: Array) -> Array:
        eta = self.statistics(self.means(parameters))
        eta[:, self.spread] += parameters[:, self.spread]
        return eta

    def from_mean_parameters(self, eta: Array) -> Array:
        centred = self.means(eta)
        return np.hstack((centred + self.origin, eta[:, self.spread] - self.products(centred, centred)))

    def centred_on_data(self, feats: Array) -> Self:
        return self._centred(feats.mean(axis=0, dtype=float), feats.var(axis=0, dtype=float))

    def centred_on(self, parameters: Array) -> Self:
        return self._centred(self.means(parameters).mean(axis=0), self.variances(parameters).mean(axis=0))

    def _centred(self, mean: Array, variance: Array) -> Self:
        """Move the origin only in dimensions where 0 is over four standard deviations away."""
        return replace(self, origin=np.where(mean**2 > 16 * variance, mean, 0).astype(np.float32))

    def restricted(self, old: Array, new: Array, flags: str) -> Array:
        if "m" in flags:
            return new if "v" in flags else self.with_spread(new, old)
        if "v" not in flags:
            return old
        gap = self.means(new) - self.means(old)
        return np.hstack((self.means(old), new[:, self.spread] + self.products(gap, gap)))

    def _about_mean(self, parameters: Array, excess: Array) -> tuple[Array, Array]:
        """The excess of x - mean, and that of its products."""
        centred, first = self.means(parameters) - self.origin, self.means(excess)
        return first, excess[:, self.spread] - self.products(centred, first) - self.products(first, centred)

    def _variance_floor(self, pooled: Array, share: float) -> Array:
        """A constant dimension, whose variance is only rounding, is given the floor of a unit one."""
        variance = self.variances(self.from_mean_parameters(pooled[None]))[0]
        return share * np.where(variance > 1e-6 * self.variances(pooled[None])[0], variance, 1)
