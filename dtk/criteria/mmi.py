"""Maximum mutual information: the log posterior of the reference."""

from dtk.core.arrays import Array
from dtk.criteria.contest import Contest
from dtk.criteria.outcome import Outcome


def mmi(contest: Contest, boosts: Array | float = 0.0) -> Outcome:
    """The numerator's paths are among the denominator's, so only rounding could take this above 0."""
    numerator, denominator = contest.numerator, contest.denominator(boosts)
    log_posterior = min(numerator.log_total - denominator.log_total, 0.0)
    return Outcome(
        log_posterior, contest.contrast(numerator, denominator), contest.lm_slope(numerator, denominator)
    )
