from itertools import product

import numpy as np

from dtk.corpus.rough import banded_posteriors, rough_word_frames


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


def test_words_are_found_with_no_model():
    rng = np.random.default_rng(1)
    means = {name: np.append(4 if name in "aeiou" else 2, rng.normal(size=7)) for name in "aeioubdgkmnst"}
    words = [list(rng.choice(list(means), rng.integers(2, 7))) for _ in range(400)]
    frames, starts = [], []
    for word in words:
        frames += [np.append(-2, np.zeros(7))] * int(rng.choice([0, 0, 50]))
        starts.append(len(frames))
        frames += [means[phone] for phone in word for _ in range(rng.integers(5, 14))]
    feats = (frames + 0.5 * rng.normal(size=(len(frames), 8))).astype(np.float32)
    [found] = rough_word_frames([(feats, feats[:, 0], words)])
    assert np.mean(abs(found[:, 0] - starts) <= 10) > 0.9
