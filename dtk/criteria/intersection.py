"""The paths of a lattice-free denominator that a transcript allows."""

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.core.graph import Graph
from dtk.core.jit import kernel
from dtk.criteria.distinct_paths import distinct_paths
from dtk.infer.lattice_free import LaneGraph


def alignment_graph(alignment: Array) -> Graph:
    """The graph of one path, at no cost."""
    states, blank = np.arange(len(alignment) + 1), np.zeros(len(alignment))
    final = np.append(blank + np.inf, 0)
    return Graph(0, np.append(states, len(alignment)), states[1:], alignment, blank, blank, final)


def intersect(transcript: Graph, pdfs: Array, denominator: LaneGraph) -> Graph:
    """The denominator's paths whose pdfs the transcript allows, each once, with the transcript's ids."""
    transcript = distinct_paths(transcript, pdfs)
    arc_pdfs = packed(pdfs[transcript.ilabel], np.int32)
    inputs = transcript.start, transcript.offsets, transcript.dest, arc_pdfs, *denominator.leaving[:2]
    room = 2 * transcript.num_arcs + 16
    while not len((found := _pair_up(*inputs, denominator.pdf, room))[0]):
        room *= 4
    states, arcs = found
    ends = denominator.final[states[:, 1]] * np.isfinite(transcript.final[states[:, 0]])
    weights = denominator.leaving[2][arcs[:, 3]]
    labels = transcript.ilabel[arcs[:, 2]], transcript.olabel[arcs[:, 2]]
    with np.errstate(divide="ignore"):
        return Graph.from_arcs(arcs[:, 0], arcs[:, 1], *labels, -np.log(weights), -np.log(ends))


@kernel
def _pair_up(
    start: int,
    offsets: Array,
    dest: Array,
    pdf: Array,
    bounds: Array,
    onward: Array,
    pdf_at: Array,
    room: int,
) -> tuple[Array, Array]:
    """States (left, right, link) and arcs (source, dest, left arc, right arc); none if out of room."""
    states, arcs = np.empty((room + 1, 3), np.int32), np.empty((room, 4), np.int32)
    latest = np.zeros(len(offsets), np.int32)  # The pairs with one left state are linked, counting from 1.
    states[0, 0], states[0, 1], states[0, 2] = start, len(pdf_at) - 1, 0
    latest[start] = 1
    number, num_states, num_arcs = 0, 1, 0
    while number < num_states:
        left, right = states[number, 0], states[number, 1]
        for arc in range(offsets[left], offsets[left + 1]):
            for partner in range(bounds[right], bounds[right + 1]):
                reached = np.int32(onward[partner])
                if pdf_at[reached] != pdf[arc]:
                    continue
                if num_arcs == room:
                    return states[:0], arcs[:0]
                target = latest[dest[arc]] - 1
                while target >= 0 and states[target, 1] != reached:
                    target = states[target, 2] - 1
                if target < 0:
                    target, num_states = num_states, num_states + 1
                    states[target, 0], states[target, 1] = dest[arc], reached
                    states[target, 2], latest[dest[arc]] = latest[dest[arc]], num_states
                arcs[num_arcs, 0], arcs[num_arcs, 1] = number, target
                arcs[num_arcs, 2], arcs[num_arcs, 3] = arc, partner
                num_arcs += 1
        number += 1
    return states[:num_states], arcs[:num_arcs]
