"""A graph with one path for each of another's pdf sequences.

Where a tree ties the states of a phone, a transcript has many paths with the same pdfs.
"""

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.core.errors import UnusableUtterance
from dtk.core.graph import Graph
from dtk.core.jit import inner_kernel, kernel


def distinct_paths(graph: Graph, pdfs: Array) -> Graph:
    """Deterministic in the pdfs, with no epsilons, words or costs. Arcs keep one of their ids."""
    if graph.start < 0:
        raise UnusableUtterance("its graph is empty")
    arc_pdfs = packed(np.where(graph.ilabel > 0, pdfs[graph.ilabel], -1), np.int64)
    inputs = graph.start, graph.offsets, graph.dest, arc_pdfs, np.isfinite(graph.final)
    room = 2 * graph.num_arcs + 16
    while not len((found := _subsets(*inputs, room))[0]):
        room *= 4
    offsets, dest, origin, ends = found
    blank = np.zeros(len(dest))
    return Graph(0, offsets, dest, graph.ilabel[origin], blank, blank, np.where(ends, 0, np.inf))


@kernel
def _subsets(
    start: int, offsets: Array, dest: Array, pdf: Array, final: Array, room: int
) -> tuple[Array, Array, Array, Array]:
    """Offsets, destinations, the arcs that are copied, and which states end; none if out of room."""
    members, bounds, firsts = (
        np.empty(room, np.int32),
        np.zeros(room + 2, np.int32),
        np.zeros(room + 2, np.int32),
    )
    targets, origin, ends = np.empty(room, np.int32), np.empty(room, np.int32), np.zeros(room + 1, np.bool_)
    # The subsets with the same least member are linked, counting from 1.
    latest, link = np.zeros(len(final), np.int32), np.zeros(room + 1, np.int32)
    seen, stack, arcs = (
        np.zeros(len(final), np.int32),
        np.empty(len(final), np.int32),
        np.empty(len(dest), np.int32),
    )
    members[0], bounds[1], latest[start] = start, 1, 1
    number, num_subsets, num_arcs = 0, 1, 0
    while number < num_subsets:
        height = count = 0
        for member in members[bounds[number] : bounds[number + 1]]:
            stack[height], seen[member] = member, number + 1
            height += 1
        while height:  # Follow the epsilons, and sort the other arcs by pdf and destination.
            height -= 1
            state = stack[height]
            ends[number] |= final[state]
            for arc in range(offsets[state], offsets[state + 1]):
                if pdf[arc] >= 0:
                    place = count
                    while place and (pdf[arcs[place - 1]], dest[arcs[place - 1]]) > (pdf[arc], dest[arc]):
                        arcs[place] = arcs[place - 1]
                        place -= 1
                    arcs[place] = arc
                    count += 1
                elif seen[dest[arc]] != number + 1:
                    stack[height], seen[dest[arc]] = dest[arc], number + 1
                    height += 1
        if max(num_arcs, bounds[num_subsets]) + count > room:
            return firsts[:0], targets, origin, ends
        place = 0
        while place < count:
            arc, begin, size = arcs[place], bounds[num_subsets], 0
            while place < count and pdf[arcs[place]] == pdf[arc]:
                members[begin + size] = dest[arcs[place]]
                size += size == 0 or members[begin + size] != members[begin + size - 1]
                place += 1
            target = latest[dest[arc]] - 1
            while target >= 0 and not _same(members, bounds[target], bounds[target + 1], begin, size):
                target = link[target] - 1
            if target < 0:
                target, num_subsets = num_subsets, num_subsets + 1
                bounds[num_subsets] = begin + size
                link[target], latest[dest[arc]] = latest[dest[arc]], num_subsets
            targets[num_arcs], origin[num_arcs] = target, arc
            num_arcs += 1
        number += 1
        firsts[number] = num_arcs
    return firsts[: num_subsets + 1], targets[:num_arcs], origin[:num_arcs], ends[:num_subsets]


@inner_kernel
def _same(members: Array, first: int, end: int, other: int, size: int) -> bool:
    same = 0
    while same < size == end - first and members[first + same] == members[other + same]:
        same += 1
    return same == size
