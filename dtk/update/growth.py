"""The growth transform, on the mean parameters of any family."""

import numpy as np

from dtk.core.arrays import Array

_LEAST_D = 1.0  # One frame: a sliver of numerator occupancy must not decide a distribution alone.


def choose_d(smallest: Array, denominator: Array, E: float) -> Array:
    """D = max(2 Dmin, E x denominator occupancy): always valid, and usually large enough to grow."""
    return np.maximum(np.maximum(2 * smallest, E * denominator), _LEAST_D)


def growth_transform(eta: Array, excess: Array, count: Array, d: Array, step: float = 1.0) -> Array:
    """(t + D eta) / (n + D). Halving `step` doubles n + D, which shortens the move even where D is small."""
    return eta + excess * (step / (count + d))
