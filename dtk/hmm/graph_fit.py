"""Tells whether a search graph was made for a model."""

import numpy as np

from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.hmm.transitions import Transitions


def check_graph(transitions: Transitions, graph: Graph) -> None:
    """Refuse a graph that moves to an HMM state and then ends, or goes on from another.

    Words and another tree's ids do that. Self-loops are ignored, so they may come before or after the move.
    The labels must not exceed the model's ids.
    """
    is_move = ~transitions.is_self_loop & (transitions.phones > 0)
    reached = np.where(is_move & ~transitions.is_final, transitions.next_states, -1)[graph.ilabel]
    left = np.where(is_move, transitions.hmm_states, -1)[graph.ilabel]
    inside = np.full(graph.num_states, -1, np.int32)
    inside[graph.dest[reached >= 0]] = reached[reached >= 0]
    expected, ends_inside = inside[graph.source], (inside >= 0) & (graph.final < np.inf)
    if ends_inside.any() or np.any((expected >= 0) & (left >= 0) & (left != expected)):
        raise DtkError(
            "the graph's input labels do not follow the model's HMMs; "
            "it must be an HCLG.fst made with this model's tree, as by make-graph"
        )
