"""Discrete symbols, in one or more independent streams."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dtk.core.arrays import Array
from dtk.families.family import Family


@dataclass(frozen=True, eq=False)
class Multinomial(Family):
    """Each of a frame's `dim` numbers is a symbol from 0 to `symbols` - 1. T(x) is their 1-of-K codes.

    The parameters are each stream's probabilities in turn; the free coordinates are their logits.
    """

    name = "multinomial"
    symbols: int = 2

    @classmethod
    def of_shape(cls, dim: int, size: int) -> Self:
        return cls(dim, size // max(dim, 1))

    @property
    def size(self) -> int:
        return self.dim * self.symbols

    @property
    def support(self) -> str:
        return f"whole numbers from 0 to {self.symbols - 1}"

    def _streams(self, rows: Array) -> Array:
        return rows.reshape(len(rows), self.dim, self.symbols)

    def _normalised(self, rows: Array) -> Array:
        return rows / np.repeat(self._streams(rows).sum(axis=2), self.symbols, axis=1)

    def supports(self, feats: Array) -> Array:
        return (feats >= 0) & (feats < self.symbols) & (feats == np.rint(feats))

    def statistics(self, feats: Array) -> Array:
        codes = np.zeros((len(feats), self.size), np.float32)
        np.put_along_axis(self._streams(codes), feats.astype(int)[..., None], 1, axis=2)
        return codes

    def sample(self, parameters: Array, rng: np.random.Generator) -> Array:
        noise = rng.gumbel(size=parameters.shape)
        return self._streams(np.log(parameters) + noise).argmax(axis=2).astype(float)

    def natural(self, parameters: Array) -> Array:
        return np.log(parameters)

    def log_normaliser(self, parameters: Array) -> Array:
        return np.log(self._streams(parameters).sum(axis=2)).sum(axis=1)

    def floored(self, eta: Array, pooled: Array, share: float) -> Array:
        """No symbol, seen or not, falls much below a share of the uniform probability."""
        return self._normalised(np.maximum(eta, share / self.symbols))

    def from_free(self, free: Array) -> Array:
        return self._normalised(np.exp(free))

    def free_gradient(self, parameters: Array, excess: Array) -> Array:
        return excess

    def free_scale(self, parameters: Array) -> Array:
        # The cap keeps a rare symbol's logit from leaping.
        return np.maximum(parameters, 0.1) ** -0.5
