"""Whole sequences under one HMM per class, where class c is phone c + 1."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from dtk.core.arrays import Array, offsets_of, packed
from dtk.core.batch import runs
from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.core.jit import kernel
from dtk.core.scores import Scores
from dtk.core.weights import Weights
from dtk.hmm.topology import NO_PDF, PhoneHmm, Topology, entry_probabilities
from dtk.hmm.transitions import Transitions
from dtk.infer.forward_backward import backward, forward
from dtk.infer.scorer import score_table

NEGLIGIBLE = 1e-8
_ARCS_AT_ONCE = 1 << 14  # Such a trellis stays in the processor's cache.
_ENTRY, _INNER, _EXIT = range(3)
Gain = Callable[[Array, Array], Array]  # of each (frame, transition id)
_NO_WEIGHTS = Weights.from_alignment(np.zeros(0))


def class_transitions(hmm: PhoneHmm, num_classes: int) -> Transitions:
    """A copy of the HMM for each class, with a pdf for each state, numbered class by class."""
    phones = range(1, num_classes + 1)
    states = [number for number, state in enumerate(hmm) if state.pdf_class != NO_PDF]
    rows = [(phone, state) for phone in phones for state in states]
    return Transitions(Topology(dict.fromkeys(phones, hmm)), [(*row, pdf) for pdf, row in enumerate(rows)])


class ClassHmms:
    """Each class's arcs, in three groups: into the first frame, between frames, and out of the last."""

    def __init__(self, transitions: Transitions) -> None:
        self.transitions, hmms = transitions, transitions.topology.hmms
        self.num_classes = len(hmms)
        states = np.unique(transitions.triples[:, :2], axis=0)
        if max(hmms) != len(hmms) or len(states) != len(transitions.triples):
            raise DtkError("a classifier's model needs phones numbered from 1, with one pdf for each state")
        entries = [
            (3 * (phone - 1) + _ENTRY, 0, state, 0, -np.log(probability))
            for phone, hmm in hmms.items()
            for state, probability in entry_probabilities(hmm).items()
        ]
        groups = 3 * (transitions.phones - 1) + np.where(transitions.is_final, _EXIT, _INNER)
        ids = np.arange(len(groups))
        columns = groups, transitions.hmm_states, transitions.next_states, ids, -transitions.log_probs
        arcs = np.vstack((entries, np.column_stack(columns)[1:]))
        arcs = arcs[np.lexsort((arcs[:, 1], arcs[:, 0]))]
        self.sizes = np.bincount(arcs[:, 0].astype(int), minlength=3 * len(hmms)).reshape(-1, 3)
        self.offsets = offsets_of(self.sizes.ravel())
        self.arcs = packed(arcs[:, 1:4], np.int32)  # state, next state, transition id (0 for an entry)
        self.costs = packed(arcs[:, 4], np.float64)
        self.width = max(map(len, hmms.values())) - 1

    @cached_property
    def min_frames(self) -> int:
        """The length of the shortest sequence that some class can produce."""
        reached = [self._group(label, _ENTRY)[:, 1] for label in range(self.num_classes)]
        for frames in range(1, self.width + 1):
            for label, states in enumerate(reached):
                if np.isin(self._group(label, _EXIT)[:, 0], states).any():
                    return frames
                inner = self._group(label, _INNER)
                reached[label] = inner[np.isin(inner[:, 0], states), 1]
        raise DtkError("no class's HMM has a path")

    def graph(self, label: int) -> Graph:
        """One class's HMM, for the search."""
        own = slice(*self.offsets[[3 * label, 3 * label + 3]])
        (source, dest, ids), start = self.arcs[own].T, self.width + 1
        final = np.full(start + 1, np.inf)
        final[dest[self.transitions.is_final[ids]]] = 0
        source = np.where(ids, source, start)
        return Graph.from_arcs(source, dest, ids, 0 * ids, self.costs[own], final, start)

    def _group(self, label: int, kind: int) -> Array:
        return self.arcs[self.offsets[3 * label + kind] : self.offsets[3 * label + kind + 1]]


class Trellis:
    """Every path of some joined sequences through every class's HMM, or through those of class `only`."""

    def __init__(self, hmms: ClassHmms, scores: Scores, lengths: Array, only: int | None = None) -> None:
        self.hmms, self.scores, self.lengths = hmms, scores, packed(lengths, np.int32)
        assert self.lengths.min() > 0 and self.lengths.sum() == scores.num_frames
        self._starts = offsets_of(self.lengths)[:-1]
        self._classes = np.arange(hmms.num_classes) if only is None else np.array([only])
        first = 0
        if only is not None and len(scores.rows):
            own = scores.pdfs[hmms.transitions.phones == only + 1]
            first = own.min()
            scores = replace(scores, offsets=scores.offsets[first : own.max() + 2])
        self._table = packed(score_table(scores), np.float32)
        self._columns = packed(scores.pdfs[hmms.arcs[:, 2]] - first, np.int32)

    def log_likelihoods(self) -> Array:
        """ln p(sequence | class) as (sequences, classes); -inf where there is no path."""
        totals = np.full((len(self.lengths), self.hmms.num_classes), -np.inf)
        wanted = np.zeros(totals.shape, bool)
        wanted[:, self._classes] = True
        totals[wanted] = np.concatenate([log_totals for log_totals, _ in self._passes(wanted)])
        return totals + self._bases[:, None]

    def weights(self, values: Array, least: float = NEGLIGIBLE) -> Weights:
        """The derivative in the frame scores of the sum of `values` times `log_likelihoods`.

        Weights smaller than `least` are dropped, and classes with such values are not visited.
        """
        wanted = np.zeros(values.shape, bool)
        wanted[:, self._classes] = np.abs(values[:, self._classes]) > least
        return Weights.joined(
            [_NO_WEIGHTS, *(each for _, each in self._passes(wanted, values[wanted], least))]
        )

    def posteriors(self, labels: Array) -> tuple[Array, Weights]:
        """Each sequence's log-likelihood under its own class, and its frames' posteriors there."""
        assert np.isin(labels, self._classes).all()
        wanted = labels[:, None] == np.arange(self.hmms.num_classes)
        log_totals, weights = zip(*self._passes(wanted, np.ones(len(labels))))
        return np.concatenate(log_totals) + self._bases, Weights.joined(weights)

    def covariances(self, labels: Array, gain: Gain) -> Weights:
        """The derivative in the frame scores of each sequence's expected total gain under its own class."""
        assert np.isin(labels, self._classes).all()
        wanted = labels[:, None] == np.arange(self.hmms.num_classes)
        return Weights.joined([each for _, each in self._passes(wanted, np.ones(len(labels)), gain=gain)])

    @property
    def _bases(self) -> Array:
        return np.add.reduceat(self.scores.base, self._starts)

    def _passes(
        self, wanted: Array, masses: Array | None = None, least: float = NEGLIGIBLE, gain: Gain | None = None
    ) -> Iterator[tuple[Array, Weights]]:
        """Forward-backward for the wanted (sequence, class) pairs, which lie side by side in one graph."""
        hmms, (sequences, classes) = self.hmms, np.nonzero(wanted)
        starts, lengths, classes = self._starts[sequences], self.lengths[sequences], packed(classes, np.int64)
        sizes = hmms.sizes[classes]
        num_arcs = sizes.sum(axis=1) + (lengths - 2) * sizes[:, _INNER]
        model = hmms.offsets, hmms.arcs, hmms.costs, hmms.width, self._columns, self._table
        for run in runs(num_arcs, _ARCS_AT_ONCE):
            unrolled = _unroll(starts[run], lengths[run], classes[run], num_arcs[run].sum(), *model)
            num_nodes, entries, source, dest, costs, frames, ids = unrolled
            gains = gain(frames, ids) * (ids > 0) if gain else np.zeros(len(costs))
            beta, arcs, ahead = backward(num_nodes, source, dest, costs, gains)
            if masses is None:
                yield beta[entries], _NO_WEIGHTS
                continue
            mass = np.zeros(num_nodes)
            mass[entries] = masses[run]
            gradient = forward(mass, source, dest, arcs, gains, ahead)
            if gain:  # `forward` measures every pair from the first one's expected gain.
                arcs = gradient + arcs * np.repeat(ahead[0] - ahead[entries], num_arcs[run])
            kept = np.flatnonzero((np.abs(arcs) > least) & (ids > 0))
            yield beta[entries], Weights(frames[kept], ids[kept], arcs[kept])


@kernel
def _unroll(
    starts: Array,
    lengths: Array,
    classes: Array,
    num_arcs: int,
    offsets: Array,
    arcs: Array,
    arc_costs: Array,
    width: int,
    columns: Array,
    table: Array,
) -> tuple[int, Array, Array, Array, Array, Array, Array]:
    """Each pair has an entry node and then `width` nodes a frame. All pairs end in the last node."""
    source, dest, costs = np.empty(num_arcs, np.int32), np.empty(num_arcs, np.int32), np.empty(num_arcs)
    frames, ids = np.empty(num_arcs, np.int32), np.empty(num_arcs, np.int32)
    entries, end = np.empty(len(starts), np.int32), 0
    for pair in range(len(starts)):
        entries[pair] = end
        end += 1 + width * lengths[pair]
    used, one = np.uint64(0), np.uint64(1)  # Unsigned indices need no test for wrapping.
    for pair in range(len(starts)):
        group, node = 3 * classes[pair], entries[pair] + 1
        for arc in range(offsets[group], offsets[group + 1]):
            source[used], dest[used], costs[used] = node - 1, node + arcs[arc, 1], arc_costs[arc]
            frames[used] = ids[used] = 0
            used += one
        for frame in range(starts[pair], starts[pair] + lengths[pair]):
            last = frame == starts[pair] + lengths[pair] - 1
            kind = group + (_EXIT if last else _INNER)
            for index in range(np.uint64(offsets[kind]), np.uint64(offsets[kind + 1])):
                source[used] = node + arcs[index, 0]
                dest[used] = end if last else node + width + arcs[index, 1]
                costs[used] = arc_costs[index] - table[np.uint32(frame), np.uint32(columns[index])]
                frames[used], ids[used] = frame, arcs[index, 2]
                used += one
            node += width
    return end + 1, entries, source, dest, costs, frames, ids
