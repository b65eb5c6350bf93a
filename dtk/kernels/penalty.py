"""Weights on a score space, as a vector in which the objective is about equally curved all round."""

import numpy as np

from dtk.core.arrays import Array
from dtk.kernels.tangent import Tangent

_LEAST_CURVATURE = 1.0


class Penalised:
    """alpha = `unit` * w, under the penalty l2 |w|^2 / 2. Only parameters of the `kinds` have weight.

    `counts` are those in dispute, times the square of whatever scales the score.
    """

    def __init__(self, tangent: Tangent, kinds: str, counts: Array, l2: float, scale: float = 1.0) -> None:
        self._chosen, self._size, self._l2 = np.flatnonzero(tangent.of_kinds(kinds)), len(tangent), l2
        curvatures = scale**2 * np.abs(tangent.exposure @ counts)[self._chosen]
        self._steps = (curvatures + l2 + _LEAST_CURVATURE) ** -0.5
        self._scales = scale * self._steps * tangent.parameters["unit"][self._chosen]
        self.size = len(self._chosen)

    def alpha(self, vector: Array) -> Array:
        alpha = np.zeros(self._size)
        alpha[self._chosen] = self._scales * vector
        return alpha

    def vector(self, alpha: Array) -> Array:
        return alpha[self._chosen] / self._scales

    def penalty(self, vector: Array) -> float:
        return self._l2 * float(np.square(self._steps * vector).sum()) / 2

    def gradient(self, vector: Array, in_alpha: Array) -> Array:
        """The penalised objective's gradient in the vector, from the bare one's in alpha."""
        return self._scales * in_alpha[self._chosen] - self._l2 * self._steps**2 * vector
