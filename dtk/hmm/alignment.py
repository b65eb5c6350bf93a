"""Alignments: a transition id for each frame.

dtk writes them reordered, as Kaldi does: the transition out of a state comes first, then its self-loops.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from dtk.core.arrays import Array, within
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.graph import Graph
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import Tree


class Segments(NamedTuple):
    """An alignment's phones in order, each with its first frame and its number of frames."""

    phones: Array
    starts: Array
    lengths: Array


def check_alignment(transitions: Transitions, alignment: Array) -> None:
    if not len(alignment):
        raise UnusableUtterance("the alignment is empty")
    check_ids(transitions, alignment, 1, "alignment")


def check_frames(alignment: Array, num_frames: int) -> None:
    if len(alignment) != num_frames:
        raise UnusableUtterance(f"its alignment has {len(alignment)} frames, but its features {num_frames}")


def phone_segments(transitions: Transitions, alignment: Array) -> Segments:
    """Split an alignment, reordered or not, into its phones."""
    check_alignment(transitions, alignment)
    loops = transitions.is_self_loop[alignment]
    moves = np.flatnonzero(~loops)
    ends = np.flatnonzero(transitions.is_final[alignment[moves]])
    rows = transitions.rows[alignment]
    new_row = rows[1:] != rows[:-1]
    reordered = not (loops[0] or np.any(loops[1:] & new_row))
    if not reordered and (loops[-1] or np.any(loops[:-1] & new_row)):
        raise UnusableUtterance("the alignment does not follow this model's HMMs")
    if not len(ends) or ends[-1] != len(moves) - 1:
        raise UnusableUtterance("the alignment ends inside a phone")
    inner = moves[ends[:-1] + 1] if reordered else moves[ends[:-1]] + 1
    bounds = np.concatenate(([0], inner, [len(alignment)]))
    starts, lengths = bounds[:-1], bounds[1:] - bounds[:-1]
    frame_phones = transitions.phones[alignment]
    phones = frame_phones[starts]
    if np.any(frame_phones != np.repeat(phones, lengths)):
        raise UnusableUtterance("the alignment does not follow this model's HMMs")
    return Segments(phones, starts, lengths)


def phone_windows(phones: Array, width: int, centre: int) -> Array:
    """Each phone among its neighbours, as (phones, width), with 0 beyond the ends."""
    padded = np.zeros(len(phones) + width - 1, np.int32)
    padded[centre : centre + len(phones)] = phones
    return padded[np.arange(len(phones))[:, None] + np.arange(width)]


def convert_alignment(old: Transitions, new: Transitions, tree: Tree, alignment: Array) -> Array:
    """The same path through the same HMMs, as ids of the `new` model, whose tree this is."""
    phones, starts, lengths = phone_segments(old, alignment)
    # Look up each run of equal ids once.
    begins = np.ones(len(alignment), bool)
    begins[1:] = alignment[1:] != alignment[:-1]
    begins[starts] = True
    ids = alignment[begins]
    windows = np.repeat(phone_windows(phones, tree.width, tree.centre), lengths, axis=0)[begins]
    rows = new.rows_of(old.phones[ids], old.hmm_states[ids], tree.pdfs(windows, old.pdf_classes[ids]))
    converted = np.minimum(new.first_ids[rows] + ids - old.first_ids[old.rows[ids]], new.num_ids)
    if np.any((new.rows[converted] != rows) | (new.next_states[converted] != old.next_states[ids])):
        raise DtkError("the two models have different HMM topologies")
    return converted[np.cumsum(begins) - 1]


def shortest_path(graph: Graph) -> Array:
    """The arcs of the path with the fewest frames, by a breadth-first search where epsilons go first."""
    reached_by: dict[int, tuple[int, int]] = {}
    queue = deque([(graph.start, -1, -1)])
    while queue:
        state, arc, previous = queue.popleft()
        if state in reached_by:
            continue
        reached_by[state] = arc, previous
        if np.isfinite(graph.final[state]):
            path = []
            while state != graph.start:
                arc, state = reached_by[state]
                path.append(arc)
            return np.array(path[::-1], int)
        for arc in range(graph.offsets[state], graph.offsets[state + 1]):
            (queue.append if graph.ilabel[arc] else queue.appendleft)((int(graph.dest[arc]), arc, state))
    raise UnusableUtterance("the graph has no complete path")


def check_fits(graph: Graph, path: Array, num_frames: int) -> None:
    if (needed := np.count_nonzero(graph.ilabel[path])) > num_frames:
        raise UnusableUtterance(f"too short: it has {num_frames} frames, and its transcript needs {needed}")


def check_ids(transitions: Transitions, ids: Array, lowest: int, owner: str) -> None:
    if not within(ids, lowest, transitions.num_ids + 1):
        raise UnusableUtterance(
            f"the {owner} is for another model: its ids are not all from 1 to {transitions.num_ids}"
        )
