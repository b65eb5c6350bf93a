"""Minimum classification error: a sigmoid of the reference's lead over all other hypotheses."""

import numpy as np

from dtk.criteria.contest import Contest
from dtk.criteria.outcome import Outcome


def mce(contest: Contest) -> Outcome:
    """The objective is 1 - loss. Without a competitor it is 1, and there is nothing to learn."""
    reference, competitors, slope = contest.numerator, contest.competitors, contest.settings.slope
    lead = slope * (reference.log_total - competitors.log_total)
    loss, gain = np.exp(-np.logaddexp(0, [lead, -lead])).tolist()
    return Outcome(gain, contest.contrast(reference, competitors, slope * loss * gain))
