"""Gives each feature of a score space mean 0 and variance 1: a diagonal Fisher metric, from the data."""

from collections.abc import Iterable

import numpy as np

from dtk.core.arrays import Array


def moments(vectors: Iterable[Array]) -> dict[str, Array]:
    """Sums that add across shards; none if there are no vectors."""
    sums: dict[str, Array] = {}
    for vector in vectors:
        for name, term in (
            ("count", np.ones(1)),
            ("sum", vector.astype(float)),
            ("squares", np.square(vector, dtype=float)),
        ):
            sums[name] = sums[name] + term if name in sums else term
    return sums


class Whitener:
    """`floor` times the median variance is added to each, so that rare events do not dominate."""

    def __init__(self, sums: dict[str, Array], floor: float = 0.01) -> None:
        count, total, squares = (np.ravel(sums[name]) for name in ("count", "sum", "squares"))
        self.mean = total / count
        variances = squares / count - self.mean**2
        varying = variances > 1e-10 * squares / count + 1e-20  # What varies less is only rounding.
        self.scale = np.zeros(len(total))
        if varying.any():
            self.scale[varying] = (variances[varying] + floor * np.median(variances[varying])) ** -0.5

    def __call__(self, vectors: Array) -> Array:
        return ((vectors - self.mean) * self.scale).astype(np.float32)
