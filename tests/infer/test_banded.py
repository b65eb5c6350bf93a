from itertools import product

import numpy as np

from dtk.infer.banded import banded_posteriors


def test_posteriors_equal_the_enumerated_ones():
    rng = np.random.default_rng(0)
    units, lows, width = np.array([0, 1, 2, 0, 1, 0], np.int32), np.array([0, 0, 1, 1, 2]), 4
    likelihoods, moves = rng.random((5, 3)), rng.random((3, 6))
    expected = np.zeros((5, 3))
    for path in product(*(range(low, low + width) for low in lows)):
        steps = np.diff([*path, 5])
        if path[0] <= 1 and ((steps >= 0) & (steps <= 2)).all():
            cells = range(5), units[list(path)]
            expected[cells] += moves[steps, path].prod() * likelihoods[cells].prod()
    posteriors, _ = banded_posteriors(likelihoods, units, moves, lows, width)
    np.testing.assert_allclose(posteriors, expected / expected.sum(1, keepdims=True), atol=1e-6)
