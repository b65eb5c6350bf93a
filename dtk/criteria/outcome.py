"""What a criterion takes and what it returns."""

from typing import NamedTuple

from dtk.core.arrays import Array
from dtk.core.graph import Graph
from dtk.core.weights import Weights

# Nothing says what a denominator would have charged for a reference that it lacks, except that it was too
# much to survive. Such a reference is added at this margin above the highest graph cost that did.
MISSING_MARGIN = 10.0


class Reference(NamedTuple):
    """An alignment and, if it is the best path of a transcript's graph, its words and that graph."""

    alignment: Array
    words: Array | None = None
    graph: Graph | None = None


class Outcome(NamedTuple):
    """One utterance's objective, of which more is better, and its derivative in the scaled frame scores."""

    objective: float
    weights: Weights
    lm_slope: float = 0.0  # over a lattice: the derivative in the log of the scale on its graph costs
