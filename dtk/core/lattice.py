"""Acyclic graphs of hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dtk.core.arrays import Array, joined, pack_fields, spans


@dataclass(frozen=True, eq=False)
class Lattice:
    """Kaldi's compact lattice: each arc has a word (or 0), two costs and one transition id per frame.

    Every path runs from node 0 to the last node, so Kaldi's final weights are wordless arcs into that node.
    Arcs are sorted by source, and source < dest. A lattice without a path has two nodes and no arcs.
    The search's state-level lattice and a single alignment are lattices too.
    """

    times: Array  # int32 (nodes): frames before each node
    source: Array  # int32 (arcs)
    dest: Array  # int32 (arcs)
    word: Array  # int32 (arcs)
    graph_cost: Array  # float64 (arcs): language model, lexicon and transitions
    acoustic_cost: Array  # float64 (arcs): negative log-likelihood, unscaled
    offsets: Array  # int32 (arcs + 1): arc a owns transitions[offsets[a]:offsets[a + 1]]
    transitions: Array  # int32

    def __post_init__(self) -> None:
        pack_fields(self, times=np.int32, source=np.int32, dest=np.int32, word=np.int32, offsets=np.int32)
        pack_fields(self, transitions=np.int32, graph_cost=np.float64, acoustic_cost=np.float64)

    @classmethod
    def from_alignment(cls, alignment: ArrayLike) -> "Lattice":
        """The lattice whose one arc holds these transition ids, at no cost."""
        transitions = np.asarray(alignment)
        ends, zero = np.array([0, len(transitions)]), np.zeros(1)
        return cls(ends, zero, np.ones(1), zero, zero, zero.copy(), ends, transitions)

    @classmethod
    def in_series(cls, parts: Sequence["Lattice"]) -> "Lattice":
        """Each part ends where the next begins. Totals then multiply, and arcs keep their posteriors."""
        frames, nodes, ids = zip(*((p.num_frames, p.num_nodes - 1, len(p.transitions)) for p in parts))
        return cls(
            np.append(joined([part.times[:-1] for part in parts], frames), sum(frames)),
            joined([part.source for part in parts], nodes),
            joined([part.dest for part in parts], nodes),
            joined([part.word for part in parts]),
            joined([part.graph_cost for part in parts]),
            joined([part.acoustic_cost for part in parts]),
            np.append(joined([part.offsets[:-1] for part in parts], ids), sum(ids)),
            joined([part.transitions for part in parts]),
        )

    @property
    def num_nodes(self) -> int:
        return len(self.times)

    @property
    def num_arcs(self) -> int:
        return len(self.dest)

    @property
    def num_frames(self) -> int:
        return int(self.times[-1])

    @property
    def lengths(self) -> Array:
        """The frames on each arc."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def frames(self) -> Array:
        """The frame of each entry of `transitions`."""
        return spans(self.times[self.source], self.lengths)

    def costs(self, acoustic_scale: float, lm_scale: float = 1.0) -> Array:
        """Each arc's total cost."""
        return lm_scale * self.graph_cost + acoustic_scale * self.acoustic_cost
