"""Weighted transducers as flat arc arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dtk.core.arrays import Array, joined, offsets_of, pack_fields


@dataclass(frozen=True, eq=False)
class Graph:
    """A transducer whose weights are costs (negative logs). Label 0 is epsilon.

    In a search graph the input labels are transition ids and the output labels are words.
    """

    start: int  # -1 when there are no states
    offsets: Array  # int32 (states + 1): state s owns the arcs offsets[s]:offsets[s + 1]
    dest: Array  # int32 (arcs)
    ilabel: Array  # int32 (arcs)
    olabel: Array  # int32 (arcs)
    cost: Array  # float32 (arcs)
    final: Array  # float32 (states): the cost of ending there, or inf

    def __post_init__(self) -> None:
        pack_fields(self, offsets=np.int32, dest=np.int32, ilabel=np.int32, olabel=np.int32)
        pack_fields(self, cost=np.float32, final=np.float32)

    @classmethod
    def from_arcs(
        cls,
        source: ArrayLike,
        dest: ArrayLike,
        ilabel: ArrayLike,
        olabel: ArrayLike,
        cost: ArrayLike,
        final: ArrayLike,
        start: int = 0,
    ) -> "Graph":
        """Build a graph from arcs in any order; `final` has an entry for every state."""
        source, final = np.asarray(source, np.int32), np.asarray(final)
        order = np.argsort(source, kind="stable")
        dest, ilabel, olabel, cost = (np.asarray(column)[order] for column in (dest, ilabel, olabel, cost))
        offsets = offsets_of(np.bincount(source, minlength=len(final)))
        return cls(start, offsets, dest, ilabel, olabel, cost, final)

    @classmethod
    def side_by_side(cls, parts: Sequence["Graph"]) -> tuple["Graph", Array]:
        """One graph of the parts' states, and the start of each part in it."""
        sizes, arcs = [part.num_states for part in parts], [part.num_arcs for part in parts]
        offsets = np.append(joined([part.offsets[:-1] for part in parts], arcs), sum(arcs))
        dest = joined([part.dest for part in parts], sizes)
        rest = map(joined, zip(*((part.ilabel, part.olabel, part.cost, part.final) for part in parts)))
        starts = offsets_of(sizes)[:-1] + [part.start for part in parts]
        return cls(parts[0].start, offsets, dest, *rest), starts

    @property
    def num_states(self) -> int:
        return len(self.final)

    @property
    def num_arcs(self) -> int:
        return len(self.dest)

    @property
    def source(self) -> Array:
        """The state that each arc leaves."""
        return np.repeat(np.arange(self.num_states, dtype=np.int32), np.diff(self.offsets))
