"""95% intervals from resampling the utterances (Bisani and Ney, 2004). They are seeded, so they repeat."""

from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.scoring.errors import Comparison

REPLICATIONS = 10_000
_DRAWS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Interval:
    """A percentage as measured, and the 2.5th and 97.5th percentiles of its resampled values."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Gain:
    """How much lower a system's error rate is than a baseline's; negative if it is higher."""

    absolute: Interval
    relative: Interval
    probability: float  # The share of resampled test sets on which the system makes fewer errors.

    @property
    def verdict(self) -> str:
        return (
            "better" if self.absolute.low > 0 else "worse" if self.absolute.high < 0 else "within the noise"
        )


def error_interval(comparison: Comparison) -> Interval:
    errors, total = _resampled_sums(comparison.counts())
    return _interval(errors, total)


def paired_gain(baseline: Comparison, system: Comparison) -> Gain:
    """Both systems are scored on the same resampled utterances, which cancels the noise that they share."""
    if list(baseline.utterances) != list(system.utterances):
        raise DtkError("the two systems were scored on different utterances")
    before, total, after = _resampled_sums(np.column_stack((baseline.counts(), system.counts()[:, 0])))
    saved = before - after
    return Gain(_interval(saved, total), _interval(saved, before), float(np.mean(saved[1:] > 0)))


def _resampled_sums(counts: Array) -> Array:
    """(columns, 1 + replications): each column's sum over the utterances, then over resampled ones."""
    if not len(counts):
        raise DtkError("there are no utterances to score")
    # Utterances with equal counts are interchangeable, so the time does not grow with the test set.
    kinds, sizes = np.unique(counts, axis=0, return_counts=True)
    random = np.random.default_rng(0)
    batch = max(1, _DRAWS_AT_ONCE // len(kinds))
    sums = [
        random.multinomial(len(counts), sizes / len(counts), min(batch, REPLICATIONS - done)) @ kinds
        for done in range(0, REPLICATIONS, batch)
    ]
    return np.vstack([counts.sum(axis=0), *sums]).T


def _interval(part: Array, whole: Array) -> Interval:
    with np.errstate(divide="ignore"):
        percent = 100 * part / np.where(part == 0, 1, whole)
    low, high = np.percentile(percent[1:], [2.5, 97.5], method="nearest")
    return Interval(float(percent[0]), float(low), float(high))
