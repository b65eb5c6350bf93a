"""Independent exponential waiting times."""

import numpy as np

from dtk.core.arrays import Array
from dtk.families.family import Family


class Exponential(Family):
    """The parameters are the rates. T(x) = x."""

    name = "exponential"

    @property
    def support(self) -> str:
        return "numbers from 0 up"

    def supports(self, feats: Array) -> Array:
        return feats >= 0

    def sample(self, parameters: Array, rng: np.random.Generator) -> Array:
        return rng.exponential(1 / parameters)

    def natural(self, parameters: Array) -> Array:
        return -parameters

    def log_normaliser(self, parameters: Array) -> Array:
        return -np.log(parameters).sum(axis=1)

    def mean_parameters(self, parameters: Array) -> Array:
        return 1 / parameters

    def from_mean_parameters(self, eta: Array) -> Array:
        return 1 / eta

    def free_gradient(self, parameters: Array, excess: Array) -> Array:
        return -parameters * excess

    def free_scale(self, parameters: Array) -> Array:
        return np.ones_like(parameters)
