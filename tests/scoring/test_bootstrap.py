import pytest
from scipy.stats import binom

from dtk.scoring.bootstrap import Interval, error_interval, paired_gain
from dtk.scoring.errors import compare


def wrong_on_first(count):
    """1,000 one-word utterances, so that resampled error counts are binomial."""
    references = {f"u{index}": ["yes"] for index in range(1000)}
    return compare(references, references | {f"u{index}": ["no"] for index in range(count)})


def test_the_interval_is_the_binomial_one():
    interval = error_interval(wrong_on_first(200))
    assert interval.value == 20 and interval == error_interval(wrong_on_first(200))
    assert (interval.low, interval.high) == pytest.approx(binom.ppf([0.025, 0.975], 1000, 0.2) / 10, abs=0.15)


def test_pairing_finds_a_gain_that_is_smaller_than_either_interval():
    gain = paired_gain(wrong_on_first(200), wrong_on_first(190))
    assert (gain.absolute.value, gain.relative.value) == (1, 5) and gain.probability > 0.99
    expected = binom.ppf([0.025, 0.975], 1000, 0.01) / 10
    assert (gain.absolute.low, gain.absolute.high) == pytest.approx(expected, abs=0.15)
    assert 0 < gain.relative.low < 5 < gain.relative.high < 10


def test_perfect_systems():
    assert paired_gain(wrong_on_first(0), wrong_on_first(0)).relative == Interval(0, 0, 0)
    assert paired_gain(wrong_on_first(0), wrong_on_first(9)).relative.value == float("-inf")
