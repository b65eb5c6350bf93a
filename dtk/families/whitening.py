"""A Gaussian's statistics as each component sees them: centred on that component, and in units of its spread.

Weights on these span the same scores as weights on (x, x x^T, 1), but are all of one scale and nearly
uncorrelated, which is what an L2 penalty and a gradient method need.
"""

import numpy as np

from dtk.core.arrays import Array
from dtk.families.gaussian import Gaussian

# Products have long tails, so their weights must move less than their variance suggests.
_PRODUCT_SCALE = 0.4


class Whitening:
    """With z = (x - mean) / deviation: z, then its products less their means and scaled, then 1."""

    def __init__(self, family: Gaussian, parameters: Array) -> None:
        self._family, self._eta = family, family.mean_parameters(parameters)
        self._means, self._scales = family.means(self._eta), family.variances(parameters) ** -0.5
        # Which dimension is the left factor of each product, and which the right: (dim, products).
        eye, ones = np.eye(family.dim), np.ones((family.dim, family.dim))
        self._left, self._right = family.products(eye, ones), family.products(ones, eye)
        is_square = (self._left * self._right).sum(axis=0)
        self._product_scales = (
            family.products(self._scales, self._scales) * _PRODUCT_SCALE / np.sqrt(1 + is_square)
        )

    def natural(self, weights: Array) -> Array:
        """The weights on (T(x), 1) that score each frame as these weights on the whitened statistics do."""
        family, means, left, right = self._family, self._means, self._left, self._right
        second = weights[:, family.dim : -1] * self._product_scales
        first = family.means(weights) * self._scales
        first -= (second * (means @ left)) @ right.T + (second * (means @ right)) @ left.T
        theta = np.hstack((first, second))
        return np.column_stack((theta, weights[:, -1] - np.einsum("cs,cs->c", theta, self._eta)))

    def whitened(self, sums: Array) -> Array:
        """Sums of the whitened statistics, from those of (T(x), 1). It is the transpose of `natural`."""
        family, means = self._family, self._means
        excess = sums[:, :-1] - sums[:, -1:] * self._eta
        first = family.means(excess)
        second = excess[:, family.spread] - family.products(means, first) - family.products(first, means)
        return np.column_stack((first * self._scales, second * self._product_scales, sums[:, -1]))
