"""A lattice's best paths. A path is an array of arc indices, in order."""

import heapq

import numpy as np

from dtk.core.arrays import Array, offsets_of, packed, spans
from dtk.core.errors import UnusableUtterance
from dtk.core.jit import kernel
from dtk.core.lattice import Lattice
from dtk.infer.forward_backward import best_costs
from dtk.lattice.layout import first_arcs

NO_PATH = "the lattice has no complete path"


def words_of(lattice: Lattice, path: Array) -> Array:
    words = lattice.word[path]
    return words[words != 0]


def alignment_of(lattice: Lattice, path: Array) -> Array:
    return lattice.transitions[spans(lattice.offsets[path], lattice.lengths[path])]


def path_lattice(lattice: Lattice, path: Array) -> Lattice:
    """The lattice that has only this path."""
    nodes = np.arange(len(path) + 1)
    times = offsets_of(lattice.lengths[path])
    labels = lattice.word[path], lattice.graph_cost[path], lattice.acoustic_cost[path]
    return Lattice(times, nodes[:-1], nodes[1:], *labels, times, alignment_of(lattice, path))


def best_path(lattice: Lattice, costs: Array) -> Array:
    """The path of least cost, given each arc's."""
    return best_paths(lattice, costs[:, None], np.ones((1, 1)))[0]


def best_paths(lattice: Lattice, terms: Array, weights: Array) -> list[Array]:
    """The best path under each of several settings, when `terms @ weights` is the (arcs, settings) costs."""
    paths, lengths = _best_paths(
        first_arcs(lattice), lattice.dest, packed(terms, np.float64), packed(weights, np.float64)
    )
    if not lengths.all():
        raise UnusableUtterance(NO_PATH)
    return [path[:length] for path, length in zip(paths, lengths.tolist())]


@kernel
def _best_paths(first: Array, dest: Array, terms: Array, weights: Array) -> tuple[Array, Array]:
    end, settings = len(first) - 2, weights.shape[1]
    to_end = np.empty((end + 1, settings))
    choice = np.empty((end + 1, settings), np.int32)
    costs = np.empty(settings)
    for node in range(end, -1, -1):
        for s in range(settings):
            to_end[node, s] = 0.0 if node == end else np.inf
        for arc in range(first[node], first[node + 1]):
            after = dest[arc]
            for s in range(settings):
                costs[s] = to_end[after, s]
            for term in range(len(weights)):
                value = terms[arc, term]
                for s in range(settings):
                    costs[s] += value * weights[term, s]
            for s in range(settings):
                if costs[s] < to_end[node, s]:
                    to_end[node, s], choice[node, s] = costs[s], arc
    paths, lengths = np.empty((settings, end), np.int32), np.zeros(settings, np.int32)
    for s in range(settings):
        node = 0
        while node != end and to_end[node, s] < np.inf:
            paths[s, lengths[s]] = choice[node, s]
            lengths[s] += 1
            node = dest[choice[node, s]]
    return paths, lengths


def n_best(lattice: Lattice, costs: Array, n: int) -> list[Array]:
    """Up to `n` paths, best first. Their word sequences differ if the lattice is determinized."""
    to_end = best_costs(lattice, costs)[1]
    if not np.isfinite(to_end[0]):
        raise UnusableUtterance(NO_PATH)
    onward = costs + to_end[lattice.dest]
    # With each node's arcs ranked, every other path is a path already found, up to an arc that is swapped for
    # the next in rank, and then the best way to the end.
    ranked = np.lexsort((onward, lattice.source))
    first = first_arcs(lattice)
    onward = np.where(np.isfinite(onward), onward, np.nan)[ranked]
    swap_costs = np.append(np.where(np.diff(lattice.source) == 0, np.diff(onward), np.nan), np.nan)
    next_ranks = first[lattice.dest[ranked]]
    found: list[Array] = []
    candidates: list[tuple[float, list[int]]] = [(0.0, [0])]
    while candidates and len(found) < n:
        cost, ranks = heapq.heappop(candidates)
        swapped = len(ranks) - 1
        while (rank := next_ranks.item(ranks[-1])) < lattice.num_arcs:
            ranks.append(rank)
        found.append(ranked[ranks])
        for place in range(swapped, len(ranks)):
            if (extra := swap_costs.item(ranks[place])) >= 0:
                heapq.heappush(candidates, (cost + extra, [*ranks[:place], ranks[place] + 1]))
    return found
