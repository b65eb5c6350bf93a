"""Minimum classification error: a sigmoid of the reference's lead over all other hypotheses."""

import numpy as np

from dtk.core.arrays import Array
from dtk.criteria.contest import Contest
from dtk.criteria.outcome import Outcome


def mce(contest: Contest) -> Outcome:
    """The objective is 1 - loss. Without a competitor it is 1, and there is nothing to learn."""
    reference, competitors = contest.numerator, contest.competitors
    gain, derivative = sigmoid_gain(reference.log_total - competitors.log_total, contest.settings.slope)
    weights = contest.contrast(reference, competitors, float(derivative))
    return Outcome(float(gain), weights, float(derivative) * contest.lm_slope(reference, competitors))


def sigmoid_gain(lead: Array | float, slope: float) -> tuple[Array, Array]:
    """1 - loss, and its derivative in the lead."""
    loss, gain = np.exp(-np.logaddexp(0, np.array([lead, -lead]) * slope))
    return gain, slope * loss * gain
