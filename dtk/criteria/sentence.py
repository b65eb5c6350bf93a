"""Minimum Bayes risk with sentence loss: the posterior of the reference."""

import math

from dtk.criteria.contest import Contest
from dtk.criteria.mmi import mmi
from dtk.criteria.outcome import Outcome


def sentence(contest: Contest) -> Outcome:
    log_posterior, weights, lm_slope = mmi(contest)
    posterior = math.exp(log_posterior)
    return Outcome(posterior, weights.scaled(posterior), posterior * lm_slope)
