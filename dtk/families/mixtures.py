"""A mixture of one family's distributions for each pdf."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from dtk.core.arrays import Array, pack_fields
from dtk.families.blocks import in_blocks
from dtk.families.family import Family, InvalidParameters

_LEAST_WEIGHT = 1e-20  # Stands for 0, so that scores are finite.


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Parameters are rounded here as a model file rounds them, so a model equals its own file."""

    family: Family
    parameters: Array  # float64 (components, family.size)
    weights: Array  # float64 (components)
    offsets: Array  # int32 (pdfs + 1): pdf p owns the components offsets[p]:offsets[p + 1]

    def __post_init__(self) -> None:
        pack_fields(self, parameters=float, weights=float, offsets=np.int32)
        if len(self.offsets) < 2 or self.offsets[0] != 0 or self.sizes.min() < 1:
            raise InvalidParameters("every pdf needs a component")
        if (
            self.parameters.shape != (self.offsets[-1], self.family.size)
            or len(self.weights) != self.offsets[-1]
        ):
            raise InvalidParameters("the parameters and weights do not match the number of components")
        if not (self.weights.min() >= 0 and self.weights.max() < 2):
            raise InvalidParameters("a mixture weight is not a probability")
        with np.errstate(all="ignore"):
            parameters = in_blocks(self.family.storable, self.parameters)
            if not (parameters.min() > -1e30 and parameters.max() < 1e30 and self.family.valid(parameters)):
                raise InvalidParameters(
                    f"the parameters of a {self.family.name} distribution are out of range"
                )
        weights = np.maximum(self.weights, _LEAST_WEIGHT).astype(np.float32).astype(float)
        vars(self).update(parameters=parameters, weights=weights, family=self.family.centred_on(parameters))

    @classmethod
    def single(cls, family: Family, parameters: ArrayLike) -> "Mixtures":
        """A pdf of one component for each row of parameters."""
        rows = np.asarray(parameters)
        return cls(family, rows, np.ones(len(rows)), np.arange(len(rows) + 1))

    @property
    def num_pdfs(self) -> int:
        return len(self.offsets) - 1

    @property
    def num_components(self) -> int:
        return len(self.weights)

    @property
    def sizes(self) -> Array:
        """The number of components in each pdf."""
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Array:
        """The pdf of each component."""
        return np.repeat(np.arange(self.num_pdfs), self.sizes)

    def pdf_sums(self, values: Array) -> Array:
        """The sums over each pdf of per-component values."""
        return np.add.reduceat(values, self.offsets[:-1])

    @cached_property
    def rows(self) -> Array:
        """Each component's natural parameters, then ln weight - A: `Scores.rows`."""

        def rows_of(parameters: Array, weights: Array) -> Array:
            constants = np.log(weights) - self.family.log_normaliser(parameters)
            return np.hstack((self.family.natural(parameters), constants[:, None]), dtype=np.float32)

        with np.errstate(all="ignore"):
            rows = in_blocks(rows_of, self.parameters, self.weights)
        if not np.isfinite(rows).all():
            raise InvalidParameters("the model's parameters are too extreme to score in single precision")
        return rows

    def sample(self, pdfs: ArrayLike, rng: np.random.Generator) -> Array:
        """A frame from each of these pdfs."""
        pdfs = np.asarray(pdfs)
        first, end = self.offsets[pdfs], self.offsets[pdfs + 1]
        edges = np.concatenate(([0], np.cumsum(self.weights)))
        chosen = np.searchsorted(edges, rng.uniform(edges[first], edges[end]), side="right") - 1
        return self.family.sample(self.parameters[chosen], rng)
