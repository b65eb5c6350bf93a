"""Independent Poisson counts."""

import numpy as np

from dtk.core.arrays import Array
from dtk.families.family import Family


class Poisson(Family):
    """The parameters are the mean counts. T(x) = x and b(x) = 1 / x!."""

    name = "poisson"

    @property
    def support(self) -> str:
        return "whole numbers from 0 up"

    def supports(self, feats: Array) -> Array:
        return (feats >= 0) & (feats == np.rint(feats))

    def log_base(self, feats: Array) -> Array:
        from scipy.special import gammaln

        return -gammaln(feats.astype(float) + 1).sum(axis=1)

    def sample(self, parameters: Array, rng: np.random.Generator) -> Array:
        return rng.poisson(parameters).astype(float)

    def natural(self, parameters: Array) -> Array:
        return np.log(parameters)

    def log_normaliser(self, parameters: Array) -> Array:
        return parameters.sum(axis=1)

    def free_gradient(self, parameters: Array, excess: Array) -> Array:
        return excess

    def free_scale(self, parameters: Array) -> Array:
        # The cap keeps a rare event's log mean from leaping.
        return np.maximum(parameters, 0.1) ** -0.5
