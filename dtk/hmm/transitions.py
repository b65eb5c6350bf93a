"""Kaldi's transition model: what each transition id means, and its probability."""

from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from dtk.core.arrays import Array, offsets_of, packed
from dtk.core.errors import DtkError
from dtk.hmm.topology import MAX_STATES, NO_PDF, Topology
from dtk.hmm.tree import MAX_PDFS, Tree
from dtk.io.files import Name
from dtk.io.stream import Reader, Writer, reading

MAX_IDS = 10_000_000


class Transitions:
    """A row (Kaldi's transition state, from 1) is an HMM state of a phone with one of its pdfs.

    Transition ids number the rows' arcs from 1. These arrays go by transition id, and entry 0 is unused:
    `rows`, `phones`, `hmm_states`, `pdf_classes`, `pdfs`, `next_states` (int32), `is_self_loop`, `is_final`
    (the arc leaves the phone), and `log_probs` (float64). Row r owns the ids `first_ids[r]:first_ids[r + 1]`.
    """

    def __init__(self, topology: Topology, triples: ArrayLike) -> None:
        """`triples` is each row's (phone, HMM state, pdf). The probabilities start as the topology's."""
        self.topology = topology
        self.triples = packed(triples, np.int32).reshape(-1, 3)
        states = []
        for phone, number, pdf in self.triples.tolist():
            hmm = topology.hmms.get(phone, ())
            if not (0 <= number < len(hmm) and hmm[number].pdf_class != NO_PDF and 0 <= pdf < MAX_PDFS):
                raise DtkError(f"phone {phone}, state {number}, pdf {pdf} does not fit the topology")
            states.append(hmm[number])
        sizes = [1] + [len(state.arcs) for state in states]
        if not 1 < sum(sizes) <= MAX_IDS:
            raise DtkError(f"a model must have from 1 to {MAX_IDS} transitions")
        self.first_ids = offsets_of(sizes)
        self.rows = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

        def by_id(by_row: ArrayLike) -> Array:
            return np.insert(np.asarray(by_row, np.int32), 0, 0)[self.rows]

        self.phones, self.hmm_states, self.pdfs = map(by_id, self.triples.T)
        self.pdf_classes = by_id([state.pdf_class for state in states])
        arcs = np.array([(-1, 1.0)] + [arc for state in states for arc in state.arcs])
        self.next_states = arcs[:, 0].astype(np.int32)
        self.log_probs = np.log(arcs[:, 1])
        self.is_self_loop = self.next_states == self.hmm_states
        last_states = by_id([len(topology.hmms[phone]) - 1 for phone in self.triples[:, 0].tolist()])
        self.is_final = self.next_states == last_states
        # The id of the self-loop in the same row, or 0.
        loops = np.zeros(len(sizes), np.int32)
        loops[self.rows[self.is_self_loop]] = np.flatnonzero(self.is_self_loop)
        self.self_loops = loops[self.rows]
        self.num_ids = len(self.rows) - 1
        self.num_pdfs = int(self.pdfs.max()) + 1
        keys = _row_keys(*self.triples.T)
        self._row_order = np.argsort(keys)
        self._row_keys = keys[self._row_order]

    @classmethod
    def from_tree(cls, topology: Topology, tree: Tree) -> "Transitions":
        triples = []
        for phone in topology.phones:
            for number, state in enumerate(topology.hmms[phone]):
                if state.pdf_class == NO_PDF:
                    continue
                pdfs = {node for node in tree.reachable(phone, state.pdf_class) if isinstance(node, int)}
                if not pdfs:
                    raise DtkError(f"the tree has no pdf for state {number} of phone {phone}")
                triples += [(phone, number, pdf) for pdf in sorted(pdfs)]
        return cls(topology, triples)

    def with_log_probs(self, log_probs: ArrayLike) -> "Transitions":
        changed = copy(self)
        changed.log_probs = packed(log_probs, np.float64).reshape(self.log_probs.shape)
        return changed

    def costs(self, transition_scale: float = 1.0, self_loop_scale: float = 1.0) -> Array:
        """Each id's cost: the choice between staying and leaving has one scale, and where to go the other."""
        stay = np.where(self.self_loops > 0, np.exp(self.log_probs[self.self_loops]), 0)
        log_leave = np.log(np.maximum(1 - stay, 1e-10))
        leaving = self_loop_scale * log_leave + transition_scale * (self.log_probs - log_leave)
        costs = -np.where(self.is_self_loop, self_loop_scale * self.log_probs, leaving)
        costs[0] = 0
        return costs

    def check_tree(self, tree: Tree) -> None:
        if tree.num_pdfs != self.num_pdfs:
            raise DtkError(
                f"the tree and the model do not belong together: "
                f"they have {tree.num_pdfs} and {self.num_pdfs} pdfs"
            )

    def rows_of(self, phones: Array, hmm_states: Array, pdfs: Array) -> Array:
        """The row of each (phone, HMM state, pdf) that a tree has given."""
        keys = _row_keys(phones, hmm_states, pdfs)
        places = np.minimum(np.searchsorted(self._row_keys, keys), len(self._row_keys) - 1)
        if len(missing := np.flatnonzero((self._row_keys[places] != keys) | (pdfs < 0))):
            phone, state, pdf = phones[missing[0]], hmm_states[missing[0]], pdfs[missing[0]]
            raise DtkError(
                f"the tree and the model do not belong together: "
                f"the model has no pdf {pdf} for state {state} of phone {phone}"
            )
        return self._row_order[places] + 1

    @classmethod
    def read(cls, reader: Reader) -> "Transitions":
        reader.expect("<TransitionModel>")
        topology = Topology.read(reader)
        reader.expect("<Triples>")
        triples = _read_numbers(reader, 3 * reader.int())
        reader.expect("</Triples>")
        reader.expect("<LogProbs>")
        log_probs = reader.vector()
        reader.expect("</LogProbs>")
        reader.expect("</TransitionModel>")
        try:
            transitions = cls(topology, triples)
        except DtkError as fault:
            raise reader.error(str(fault)) from None
        if len(log_probs) != transitions.num_ids + 1 or not np.all(
            np.isfinite(log_probs) & (log_probs < 0.01)
        ):
            raise reader.error(f"expected the log probabilities of {transitions.num_ids} transitions")
        return transitions.with_log_probs(log_probs)

    def write(self, writer: Writer) -> None:
        def line(token: str, *numbers: int) -> None:
            writer.token(token)
            for number in numbers:
                writer.int(number)
            writer.newline()

        line("<TransitionModel>")
        self.topology.write(writer)
        line("<Triples>", len(self.triples), *self.triples.ravel().tolist())
        line("</Triples>")
        line("<LogProbs>")
        writer.vector(self.log_probs.astype(np.float32))
        line("</LogProbs>")
        line("</TransitionModel>")


def read_transitions(model_name: Name) -> Transitions:
    """The section with which every model file starts."""
    with reading(model_name) as reader:
        return Transitions.read(reader)


def _read_numbers(reader: Reader, count: int) -> ArrayLike:
    """Single integers, one after another. In binary each follows its size."""
    if not reader.binary:
        return [reader.int() for _ in range(count)]
    numbers = reader.array([("size", "i1"), ("value", "<i4")], count)
    if np.any(numbers["size"] != 4):
        raise reader.error("expected the triples of a transition model")
    return numbers["value"]


def _row_keys(phones: Array, hmm_states: Array, pdfs: Array) -> Array:
    return (phones.astype(np.int64) * (MAX_STATES + 2) + hmm_states) * MAX_PDFS + pdfs
