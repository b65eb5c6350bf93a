"""Alignments for a flat start, which need no model of the sounds."""

import random

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import UnusableUtterance
from dtk.core.graph import Graph
from dtk.hmm.alignment import check_fits, check_ids, shortest_path
from dtk.hmm.transitions import Transitions

_RANDOM_PATHS = 10


def equal_alignment(graph: Graph, transitions: Transitions, num_frames: int, seed: int | str = 0) -> Array:
    """A random path through a training graph, with the frames shared equally among its states."""
    check_ids(transitions, graph.ilabel, 0, "graph")
    if graph.start < 0:
        raise UnusableUtterance("the graph is empty")
    walker = _Walker(graph)
    chance = random.Random(seed)
    attempts = (walker.random_path(chance, num_frames) for _ in range(_RANDOM_PATHS))
    path = np.array(next(filter(None, attempts), None) or shortest_path(graph), int)
    check_fits(graph, path, num_frames)
    ids = graph.ilabel[path]
    spare = num_frames - np.count_nonzero(ids)
    source = graph.source
    looping = (source == graph.dest) & (graph.ilabel > 0)
    loop_at = np.zeros(graph.num_states, np.int32)
    loop_at[source[looping]] = graph.ilabel[looping]
    # The start's self-loops, then each arc followed by the self-loops of the state that it enters.
    labels = np.zeros(2 * len(path) + 1, np.int32)
    labels[0], labels[1::2], labels[2::2] = loop_at[graph.start], ids, loop_at[graph.dest[path]]
    repeats = (labels > 0).astype(int)
    loops = 2 * np.flatnonzero(labels[::2])
    if spare and not len(loops):
        raise UnusableUtterance(f"the graph has no self-loop to fill {num_frames} frames with")
    repeats[loops] = np.diff(np.arange(len(loops) + 1) * spare // max(len(loops), 1))
    return np.repeat(labels, repeats)


class _Walker:
    """Finds random paths, as lists of arcs, that take no self-loop."""

    def __init__(self, graph: Graph) -> None:
        onward = np.flatnonzero(graph.source != graph.dest)
        self._start = graph.start
        self._onward = onward.tolist()
        self._offsets = np.searchsorted(onward, graph.offsets).tolist()
        self._dest, self._ilabel = graph.dest.tolist(), graph.ilabel.tolist()
        self._is_final = np.isfinite(graph.final).tolist()

    def random_path(self, chance: random.Random, frames: int) -> list[int] | None:
        state = self._start
        path: list[int] = []
        for _ in range(frames + len(self._is_final)):
            first, end = self._offsets[state], self._offsets[state + 1]
            choice = first + int(chance.random() * (end - first + self._is_final[state]))
            if choice == end:
                return path if self._is_final[state] else None
            arc = self._onward[choice]
            frames -= self._ilabel[arc] > 0
            if frames < 0:
                break
            path.append(arc)
            state = self._dest[arc]
        return None
