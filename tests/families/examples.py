"""Each family, with random parameters for it."""

import numpy as np
import pytest

from dtk.families.registry import FAMILIES

each_family = pytest.mark.parametrize("name", FAMILIES)


def example(name, count, rng, variety=1.0):
    """A family in three dimensions, and `count` of its distributions."""
    family = FAMILIES[name].of_shape(3, 12)
    return family, family.from_free(0.5 + variety * rng.uniform(-0.6, 0.6, (count, family.size)))


def draws(family, row, count, rng):
    return family.sample(np.repeat(row[None], count, axis=0), rng)
