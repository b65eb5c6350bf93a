"""Tells the paths of a lattice that spell the reference from those that do not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtk.core.arrays import Array, joined, packed
from dtk.core.jit import inner_kernel, kernel
from dtk.core.lattice import Lattice
from dtk.infer.scorer import check_transitions

_AS_THEY_ARE = np.zeros(0, np.int32)


class Unfolding(NamedTuple):
    """A lattice's paths, with each node split by how much of the reference has been spelt on the way to it.

    A path's last arc therefore says whether it is right, and neither total comes from a subtraction.
    """

    num_nodes: int
    source: Array
    dest: Array
    origin: Array  # the arc of the lattice that each arc copies
    ends_right: Array  # bool
    ends_wrong: Array  # bool

    @classmethod
    def in_series(cls, parts: Sequence["Unfolding"], lattices: Sequence[Lattice]) -> "Unfolding":
        """What goes with `Lattice.in_series(lattices)`."""
        sizes, source, dest, origin, right, wrong = zip(*parts)
        nodes, arcs = [size - 1 for size in sizes], [lattice.num_arcs for lattice in lattices]
        columns = joined(source, nodes), joined(dest, nodes), joined(origin, arcs)
        return cls(sum(nodes) + 1, *columns, joined(right), joined(wrong))


def unfold_alignment(lattice: Lattice, alignment: Array, spelling: Array) -> Unfolding:
    """A path is right if it spells what the alignment does. Its transition ids must be within `spelling`."""
    check_transitions(spelling, alignment)
    labels = lattice.offsets, lattice.transitions, packed(alignment, np.int32), spelling
    return Unfolding(*_unfold(lattice.source, lattice.dest, lattice.num_nodes, *labels))


def unfold_words(lattice: Lattice, words: Array) -> Unfolding:
    one_each = np.arange(lattice.num_arcs + 1, dtype=np.int32)
    labels = one_each, lattice.word, packed(words, np.int32), _AS_THEY_ARE
    return Unfolding(*_unfold(lattice.source, lattice.dest, lattice.num_nodes, *labels))


def first_arc_only(lattice: Lattice) -> Unfolding:
    """For a lattice whose first arc is the whole reference, and its only right path."""
    origin, nodes = np.arange(lattice.num_arcs, dtype=np.int32), lattice.num_nodes
    right = origin == 0
    return Unfolding(nodes, lattice.source, lattice.dest, origin, right, (lattice.dest == nodes - 1) & ~right)


@inner_kernel
def _spelt(label: int, spelling: Array) -> int:
    """0 spells nothing."""
    return spelling[np.uint32(label)] if len(spelling) else label


@inner_kernel
def _advance(position: int, labels: Array, begin: int, end: int, reference: Array, spelling: Array) -> int:
    """The position in the reference after some more labels, or -1 once they have strayed from it."""
    for index in range(begin, end):
        symbol = _spelt(labels[np.uint32(index)], spelling)
        if symbol != 0:
            if position < 0 or position == len(reference) or reference[position] != symbol:
                return -1
            position += 1
    return position


@kernel
def _unfold(
    source: Array, dest: Array, nodes: int, offsets: Array, labels: Array, wanted: Array, spelling: Array
) -> tuple[int, Array, Array, Array, Array, Array]:
    """Arc a has `labels[offsets[a]:offsets[a + 1]]`, and the reference has those `wanted`."""
    reference, length = np.empty(len(wanted), np.int32), 0
    for label in wanted:
        reference[length] = _spelt(label, spelling)
        length += reference[length] != 0
    reference = reference[:length]
    # A node gets one copy for each position from low to high - 1, and a last one for paths that strayed.
    low, high = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    high[0] = 1
    capacity = 0
    for arc in range(len(dest)):
        here, there = source[arc], dest[arc]
        capacity += high[here] - low[here] + 1
        for position in range(low[here], high[here]):
            after = _advance(position, labels, offsets[arc], offsets[arc + 1], reference, spelling)
            if after >= 0:
                low[there] = min(low[there], after) if high[there] > 0 else after
                high[there] = max(high[there], after + 1)
    first = np.zeros(nodes, np.int64)
    for node in range(nodes - 1):
        first[node + 1] = first[node] + high[node] - low[node] + 1

    arcs = np.zeros((3, capacity), np.int32)
    ends = np.zeros((2, capacity), np.bool_)
    reached = np.zeros(first[-1] + 1, np.bool_)
    reached[0] = True
    count = end = 0
    for here in range(nodes - 1):
        begin = end
        while end < len(dest) and source[end] == here:
            end += 1
        for copy in range(first[here], first[here + 1]):
            if not reached[copy]:
                continue
            position = low[here] + copy - first[here] if copy + 1 < first[here + 1] else -1
            for arc in range(begin, end):
                there = dest[arc]
                after = _advance(position, labels, offsets[arc], offsets[arc + 1], reference, spelling)
                if there == nodes - 1:
                    target = first[there]
                    ends[int(after != len(reference)), count] = True
                else:
                    target = first[there] + after - low[there] if after >= 0 else first[there + 1] - 1
                reached[target] = True
                arcs[0, count], arcs[1, count], arcs[2, count] = copy, target, arc
                count += 1
    return first[-1] + 1, arcs[0, :count], arcs[1, :count], arcs[2, :count], ends[0, :count], ends[1, :count]
