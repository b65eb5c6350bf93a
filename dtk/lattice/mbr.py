"""Minimum Bayes risk decoding with word confidences and times (Xu, Povey, Mangu and Zhu, 2011)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.core.errors import UnusableUtterance
from dtk.core.jit import kernel
from dtk.core.lattice import Lattice
from dtk.infer.forward_backward import forward_backward
from dtk.lattice.paths import best_path

MAX_CELLS = 200_000_000  # roughly the bytes that `_align` needs
_STRETCH = 3000  # frames
_MAX_ITERATIONS = 100
_TIE = 1e-9  # Rounding must not decide between equal choices.
_MATCH, _INSERT, _DELETE = range(3)


class TimedWords(NamedTuple):
    """A hypothesis. Times are expected frames; they are the words' own only after `split_words`."""

    words: Array
    starts: Array
    ends: Array
    confidences: Array
    risk: float  # the expected number of word errors, or a little more

    def in_seconds(self, shift: float, offset: float = 0) -> Iterator[tuple[int, float, float, float]]:
        """Each word, start, end and confidence, given the seconds in a frame and those before the first."""
        columns = self.words, offset + shift * self.starts, offset + shift * self.ends, self.confidences
        return zip(*(column.tolist() for column in columns))


def timed_words(lattice: Lattice, costs: Array, *, mbr: bool = True) -> TimedWords:
    """The words with the fewest expected errors or, without `mbr`, the best path's words."""
    path = best_path(lattice, costs)
    posteriors = forward_backward(lattice, costs).arcs
    entering = np.bincount(lattice.dest, posteriors, lattice.num_nodes)[lattice.dest]
    shares = posteriors / np.maximum(entering, np.finfo(float).tiny)
    stretches = [
        _decode(lattice, arcs, shares[arcs], path[(arcs.start <= path) & (path < arcs.stop)], mbr)
        for arcs in _stretches(lattice)
    ]
    words, starts, ends, confidences, risks = (np.concatenate(parts) for parts in zip(*stretches))
    # Expected times may overlap; neighbours then meet half way.
    middles = (ends[:-1] + starts[1:]) / 2
    starts[1:], ends[:-1] = np.maximum(starts[1:], middles), np.minimum(ends[:-1], middles)
    starts, ends = np.maximum.accumulate(np.stack([starts, ends], 1).ravel()).reshape(-1, 2).T
    return TimedWords(words, starts, ends, confidences, float(risks.sum()))


def _stretches(lattice: Lattice) -> Iterator[slice]:
    """The work grows as the square of the length, so cut a long lattice at nodes that every path visits."""
    start = 0
    if lattice.num_frames > _STRETCH:
        furthest = np.maximum.accumulate(lattice.dest)
        for arc in (np.flatnonzero(furthest[:-1] == lattice.source[1:]) + 1).tolist():
            if lattice.times[lattice.source[arc]] - lattice.times[lattice.source[start]] > _STRETCH:
                yield slice(start, arc)
                start = arc
    yield slice(start, lattice.num_arcs)


def _decode(lattice: Lattice, arcs: slice, shares: Array, path: Array, mbr: bool) -> tuple[Array, ...]:
    first_node = lattice.source[arcs.start]
    source, dest = lattice.source[arcs] - first_node, lattice.dest[arcs] - first_node
    times = lattice.times[first_node : lattice.dest[path[-1]] + 1]
    vocabulary = np.unique(np.append(lattice.word[arcs], 0))
    labels = packed(np.searchsorted(vocabulary, lattice.word[arcs]), np.int32)
    shares = np.where(dest < len(times), shares, 0)
    chosen = labels[path - arcs.start]
    for _ in range(_MAX_ITERATIONS):
        # Slot 0 is unused; empty slots lie before, between and after the words.
        slots = np.zeros(2 * np.count_nonzero(chosen) + 2, np.int32)
        slots[2::2] = chosen[chosen != 0]
        if len(slots) * (len(source) + 16 * len(times) + 24 * len(vocabulary)) > MAX_CELLS:
            raise UnusableUtterance("the lattice is too large for confidences: prune it or cut the recording")
        risk, (mass, starts, ends) = _align(times, source, dest, labels, shares, slots, len(vocabulary))
        mass[:, 0] = 1 - mass.sum(1)
        better = mass.max(1) > mass[np.arange(len(slots)), slots] + _TIE
        if not (mbr and better.any()):
            break
        chosen = np.where(better, mass.argmax(1), slots)
    cells = np.arange(2, len(slots), 2), slots[2::2]
    confidences = np.maximum(mass[cells], 1e-30)
    timing = starts[cells] / confidences, ends[cells] / confidences
    return vocabulary[cells[1]], *timing, np.minimum(confidences, 1), np.array([risk])


@kernel
def _align(
    times: Array, source: Array, dest: Array, labels: Array, shares: Array, slots: Array, words: int
) -> tuple[float, Array]:
    """The expected edit distance to the slots, and each (slot, word)'s mass and mass-weighted start and end.

    An arc's share is its probability given that a path reaches its destination.
    """
    size = len(slots)
    distance, moves = np.zeros((len(times), size)), np.empty((len(source), size), np.int8)
    for q in range(1, size):
        distance[0, q] = distance[0, q - 1] + (slots[q] != 0)
    for arc in range(len(source)):
        if shares[arc] == 0:
            continue
        before, after, word = source[arc], dest[arc], labels[arc]
        insertion = 1.00001 if word else 0.0  # The excess sends a word to an empty slot where there is one.
        least, move = distance[before, 0] + insertion, _INSERT
        for q in range(size):
            if q:
                deleted = least + (slots[q] != 0)
                least, move = distance[before, q - 1] + (slots[q] != word), _MATCH
                if distance[before, q] + insertion < least - _TIE:
                    least, move = distance[before, q] + insertion, _INSERT
                if deleted < least - _TIE:
                    least, move = deleted, _DELETE
            moves[arc, q] = move
            distance[after, q] += shares[arc] * least

    sums, flow = np.zeros((3, size, words)), np.zeros((len(times), size))
    flow[-1, -1] = 1.0
    for arc in range(len(source) - 1, -1, -1):
        if shares[arc] == 0:
            continue
        before, after, word, mass = source[arc], dest[arc], labels[arc], 0.0
        for q in range(size - 1, -1, -1):
            mass += shares[arc] * flow[after, q]
            if mass == 0 or moves[arc, q] == _DELETE:
                continue
            flow[before, q - (moves[arc, q] == _MATCH)] += mass
            if word and moves[arc, q] == _MATCH:
                sums[0, q, word] += mass
                sums[1, q, word] += mass * times[before]
                sums[2, q, word] += mass * times[after]
            mass = 0.0
    return distance[-1, -1], sums
