"""Sums and minima over the paths of a lattice."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.core.jit import kernel
from dtk.core.lattice import Lattice


class Skeleton(Protocol):
    """The nodes and arcs of a lattice."""

    @property
    def num_nodes(self) -> int: ...

    @property
    def source(self) -> Array: ...

    @property
    def dest(self) -> Array: ...


@dataclass(frozen=True, eq=False)
class Posteriors:
    log_total: float  # of exp(-cost) over all paths; -inf when there is none
    arcs: Array  # the probability that a path takes each arc
    expected_accuracy: float
    accuracy_gradient: Array  # of the expected accuracy, in each arc's log weight


def forward_backward(lattice: Skeleton, costs: Array, accuracy: Array | None = None) -> Posteriors:
    """Posteriors under the given arc costs, of which inf switches an arc off.

    A path's accuracy is the sum of `accuracy` over its arcs.
    """
    accuracy = np.zeros(len(costs)) if accuracy is None else packed(accuracy, np.float64)
    costs = packed(costs, np.float64)
    assert len(costs) == len(accuracy) == len(lattice.dest)
    return Posteriors(*_both_ways(lattice.num_nodes, lattice.source, lattice.dest, costs, accuracy))


@kernel
def _both_ways(
    num_nodes: int, source: Array, dest: Array, costs: Array, accuracy: Array
) -> tuple[float, Array, float, Array]:
    beta, arcs, ahead = backward(num_nodes, source, dest, costs, accuracy)
    mass = np.zeros(num_nodes)
    mass[0] = 1.0
    return beta[0], arcs, ahead[0], forward(mass, source, dest, arcs, accuracy, ahead)


@kernel
def backward(
    num_nodes: int, source: Array, dest: Array, costs: Array, accuracy: Array
) -> tuple[Array, Array, Array]:
    """Each node's log total to the end, each arc's probability given its source, and the accuracy ahead."""
    beta, ahead = np.empty(num_nodes), np.zeros(num_nodes)
    beta[:] = -math.inf
    beta[-1] = 0.0
    arcs = np.zeros(len(costs))
    end = len(costs)
    while end > 0:
        node, first, top = source[end - 1], end, -math.inf
        while first > 0 and source[first - 1] == node:
            first -= 1
            top = max(top, beta[dest[first]] - costs[first])
        if top > -math.inf:
            total = 0.0
            for arc in range(first, end):
                gap = beta[dest[arc]] - costs[arc] - top
                arcs[arc] = math.exp(gap) if gap < 0 else 1.0
                total += arcs[arc]
            beta[node] = top + math.log(total) if total > 1 else top
            for arc in range(first, end):
                arcs[arc] /= total
                ahead[node] += arcs[arc] * (accuracy[arc] + ahead[dest[arc]])
        end = first
    return beta, arcs, ahead


@kernel
def forward(mass: Array, source: Array, dest: Array, arcs: Array, accuracy: Array, ahead: Array) -> Array:
    """Let the starting nodes' mass flow, turning `arcs` into posteriors. Returns the accuracy gradient."""
    behind = np.zeros(len(mass))  # mass times the accuracy so far
    gradient = np.empty(len(arcs))
    for arc in range(len(arcs)):
        so_far = arcs[arc] * (behind[source[arc]] + mass[source[arc]] * accuracy[arc])
        arcs[arc] *= mass[source[arc]]
        mass[dest[arc]] += arcs[arc]
        behind[dest[arc]] += so_far
        gradient[arc] = so_far + arcs[arc] * (ahead[dest[arc]] - ahead[0])
    return gradient


def best_costs(lattice: Lattice, costs: Array) -> tuple[Array, Array]:
    """The least cost from the start to each node, and from each node to the end."""
    assert len(costs) == lattice.num_arcs
    return _best_costs(lattice.num_nodes, lattice.source, lattice.dest, packed(costs, np.float64))


@kernel
def _best_costs(num_nodes: int, source: Array, dest: Array, costs: Array) -> tuple[Array, Array]:
    to_node, from_node = np.empty(num_nodes), np.empty(num_nodes)
    to_node[:] = from_node[:] = math.inf
    to_node[0] = from_node[-1] = 0.0
    for arc in range(len(costs)):
        to_node[dest[arc]] = min(to_node[dest[arc]], to_node[source[arc]] + costs[arc])
    for arc in range(len(costs) - 1, -1, -1):
        from_node[source[arc]] = min(from_node[source[arc]], from_node[dest[arc]] + costs[arc])
    return to_node, from_node
