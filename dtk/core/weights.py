"""What a criterion tells the accumulator about an utterance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array, joined, pack_fields, packed
from dtk.core.jit import kernel
from dtk.core.lattice import Lattice


@dataclass(frozen=True, eq=False)
class Weights:
    """Sparse signed weights on (frame, transition id), in any order. Repeated entries add.

    They are an objective's derivative in the scaled frame scores; for maximum likelihood, the posteriors.
    """

    frame: Array  # int32
    transition: Array  # int32
    value: Array  # float64

    def __post_init__(self) -> None:
        pack_fields(self, frame=np.int32, transition=np.int32, value=np.float64)

    @classmethod
    def from_alignment(cls, alignment: Array) -> "Weights":
        return cls(np.arange(len(alignment)), alignment, np.ones(len(alignment)))

    @classmethod
    def from_arcs(cls, lattice: Lattice, values: Array) -> "Weights":
        """Give each frame of each arc that arc's value."""
        assert len(values) == lattice.num_arcs
        frames, spread = _spread(lattice.times, lattice.source, lattice.offsets, packed(values, np.float64))
        return cls(frames, lattice.transitions, spread)

    @classmethod
    def joined(cls, parts: Sequence["Weights"], lengths: Sequence[int] | None = None) -> "Weights":
        """The sum of the parts or, given their utterances' lengths, the parts end to end in time."""
        frames, transitions, values = zip(*((part.frame, part.transition, part.value) for part in parts))
        return cls(joined(frames, lengths), joined(transitions), joined(values))

    def scaled(self, factor: float | Array) -> "Weights":
        return Weights(self.frame, self.transition, self.value * factor)

    def selected(self, keep: Array) -> "Weights":
        return Weights(self.frame[keep], self.transition[keep], self.value[keep])


@kernel
def _spread(times: Array, source: Array, offsets: Array, values: Array) -> tuple[Array, Array]:
    frames, spread = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
    for arc in range(len(source)):
        shift = times[source[arc]] - offsets[arc]
        for entry in range(np.uint64(offsets[arc]), np.uint64(offsets[arc + 1])):
            frames[entry], spread[entry] = np.int64(entry) + shift, values[arc]
    return frames, spread
