"""Maximum mutual information: the log posterior of the reference."""

from dtk.criteria.contest import Contest
from dtk.criteria.outcome import Outcome, PathSum, contrast


def mmi(contest: Contest) -> Outcome:
    return log_posterior(contest.numerator, contest.denominator())


def log_posterior(numerator: PathSum, denominator: PathSum) -> Outcome:
    """The numerator's paths are among the denominator's, so only rounding could take this above 0."""
    return Outcome(min(numerator.log_total - denominator.log_total, 0.0), contrast(numerator, denominator))
