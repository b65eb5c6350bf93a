"""The criteria when each sequence has one label, so that the hypotheses can be listed."""

from collections.abc import Callable
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.criteria.mce import sigmoid_gain

# Takes (sequences, classes) log scores and the labels. Returns each sequence's objective, of which more is
# better, and its derivative in those scores.
ClassCriterion = Callable[[Array, Array], tuple[Array, Array]]
Margin = Annotated[float, "In training, take this off the right class's log score."]


def normalise(scores: Array) -> tuple[Array, Array]:
    """Each row's log total, and its posteriors. Every row needs a finite score."""
    top = scores.max(axis=1, keepdims=True)
    shares = np.exp(scores - top)
    totals = shares.sum(axis=1, keepdims=True)
    return (top + np.log(totals))[:, 0], shares / totals


def class_mmi(scores: Array, labels: Array, margin: float = 0.0) -> tuple[Array, Array]:
    """The log posterior of the label, once the margin is taken off its score."""
    right = labels[:, None] == np.arange(scores.shape[1])
    scores = scores - margin * right
    log_totals, posteriors = normalise(scores)
    return scores[right] - log_totals, right - posteriors


def class_mce(scores: Array, labels: Array, slope: float = 1.0, margin: float = 0.0) -> tuple[Array, Array]:
    """A sigmoid of the label's lead over all the other classes together, less the margin."""
    right = labels[:, None] == np.arange(scores.shape[1])
    log_totals, competitors = normalise(np.where(right, -np.inf, scores))
    gain, derivative = sigmoid_gain(scores[right] - margin - log_totals, slope)
    return gain, derivative[:, None] * (right - competitors)
