"""A graph laid out for the search."""

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.core.jit import kernel

# Unsigned indices spare the kernels a test for negative ones. `state` is the arc's other end.
ARC = np.dtype([("state", np.uint32), ("pdf", np.uint32), ("cost", np.float32), ("origin", np.uint32)])


class SearchGraph:
    """Each state's arcs, both leaving and entering, with the emitting ones apart from the epsilons.

    `pdfs` and `label_costs` are indexed by transition id; the costs are added to the graph's own.
    """

    def __init__(self, graph: Graph, pdfs: Array, label_costs: Array | None = None) -> None:
        if graph.start < 0:
            raise DtkError("the graph is empty")
        if graph.num_arcs and graph.ilabel.max() >= len(pdfs):
            raise DtkError(
                f"the graph has transition id {graph.ilabel.max()}, the model only {len(pdfs) - 1}"
            )
        self.graph = graph
        self.cost = graph.cost
        if label_costs is not None:
            self.cost = packed(graph.cost + np.where(graph.ilabel, label_costs[graph.ilabel], 0), np.float32)
        arcs = graph.ilabel, packed(pdfs, np.int32)[graph.ilabel], self.cost
        self.num_pdfs = int(arcs[1].max(initial=0)) + 1
        source = graph.source
        self.leaving = _grouped(graph.num_states, source, graph.dest, *arcs)
        self.entering = _grouped(graph.num_states, graph.dest, source, *arcs)
        self.depth = _epsilon_depths(*self.leaving, self.entering[0])
        if self.depth.min() < 0:
            raise DtkError("the graph has a cycle of epsilon arcs")


@kernel
def _grouped(
    num_states: int, owner: Array, other: Array, label: Array, pdf: Array, cost: Array
) -> tuple[Array, Array]:
    """State s owns the emitting arcs from bounds[2s] and the epsilon arcs from bounds[2s + 1]."""
    bounds = np.zeros(2 * num_states + 2, np.uint32)
    for arc in range(len(owner)):
        bounds[2 * owner[arc] + (label[arc] == 0) + 2] += 1
    for group in range(1, len(bounds)):
        bounds[group] += bounds[group - 1]
    arcs = np.empty(len(owner), ARC)
    for arc in range(len(owner)):
        group = 2 * owner[arc] + (label[arc] == 0) + 1
        record = arcs[bounds[group]]
        record.state, record.pdf, record.cost, record.origin = other[arc], max(pdf[arc], 0), cost[arc], arc
        bounds[group] += 1
    return bounds, arcs


@kernel
def _epsilon_depths(bounds: Array, arcs: Array, entering: Array) -> Array:
    """The longest run of epsilon arcs into each state, or -1 where there is no longest."""
    num_states = len(bounds) // 2 - 1
    depth, waiting = np.zeros(num_states, np.int32), np.empty(num_states, np.int32)
    ready, count = np.empty(num_states + 1, np.int32), 0
    for state in range(num_states):
        waiting[state] = entering[2 * state + 2] - entering[2 * state + 1]
        ready[count] = state
        count += waiting[state] == 0
    while count:
        count -= 1
        state = ready[count]
        for arc in range(bounds[2 * state + 1], bounds[2 * state + 2]):
            dest = arcs[arc].state
            depth[dest] = max(depth[dest], depth[state] + 1)
            waiting[dest] -= 1
            ready[count] = dest
            count += waiting[dest] == 0
    for state in range(num_states):
        if waiting[state]:
            depth[state] = -1
    return depth
