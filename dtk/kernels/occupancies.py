"""Expected counts, kept as frame posteriors: far smaller than the score-space vectors that they stand for."""

from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array, offsets_of, pack_fields, packed, spans
from dtk.core.grouping import group_sums
from dtk.core.jit import kernel
from dtk.kernels.tangent import Sparse


@dataclass(frozen=True, eq=False)
class Occupancies:
    """A row for each hypothesis: a sequence under one class. It is the matrix (rows, flat counts)."""

    frames: Array  # float32 (frames, width): `Scores.frames`
    num_components: int
    starts: Array  # int32 (rows + 1): row r owns the entries starts[r]:starts[r + 1]
    frame: Array  # int32 (entries)
    component: Array  # int32 (entries)
    value: Array  # float32 (entries)
    transitions: Sparse  # (rows, transition ids + 1)

    def __post_init__(self) -> None:
        pack_fields(self, starts=np.int32, frame=np.int32, component=np.int32, value=np.float32)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def stacked(cls, parts: list["Occupancies"], order: Array) -> "Occupancies":
        """The rows of some parts over the same frames, in this order."""
        from scipy.sparse import vstack

        starts = offsets_of(np.concatenate([np.diff(part.starts) for part in parts]))
        frame, component, value = map(np.concatenate, zip(*(part._entries[1:] for part in parts)))
        transitions = vstack([part.transitions for part in parts], "csr")
        joined = cls(parts[0].frames, parts[0].num_components, starts, frame, component, value, transitions)
        return joined.selected(order)

    def selected(self, rows: Array) -> "Occupancies":
        sizes = np.diff(self.starts)[rows]
        entries = spans(self.starts[:-1][rows], sizes)
        frame, component, value = (column[entries] for column in self._entries[1:])
        shared = self.frames, self.num_components
        return Occupancies(*shared, offsets_of(sizes), frame, component, value, self.transitions[rows])

    def along(self, direction: Array) -> Array:
        """Each row's counts times a flat vector."""
        rows, of_transitions = unflattened(direction, self.num_components, self.frames.shape[1])
        return projections(self.frames, rows, *self._entries) + self.transitions @ of_transitions

    def total(self, weights: Array) -> Array:
        """The weighted sum of the rows' counts."""
        sums = np.zeros((self.num_components, self.frames.shape[1]), np.float32)
        _add_entries(self.frames, sums, *self._entries, packed(weights, np.float32))
        return np.concatenate((sums.ravel(), weights @ self.transitions))

    def counts(self) -> Sparse:
        from scipy.sparse import bsr_array, hstack

        rows = np.repeat(np.arange(len(self)), np.diff(self.starts))
        used, groups = np.unique(rows * self.num_components + self.component, return_inverse=True)
        sums = group_sums(self.frames, self.frame, groups, self.value, len(used))
        owners, components = np.divmod(used, self.num_components)
        blocks = sums[:, None], components, offsets_of(np.bincount(owners, minlength=len(self)))
        shape = len(self), self.num_components * self.frames.shape[1]
        return hstack((bsr_array(blocks, shape).tocsr(), self.transitions), "csr")

    @property
    def _entries(self) -> tuple[Array, Array, Array, Array]:
        return self.starts, self.frame, self.component, self.value


def unflattened(direction: Array, num_components: int, width: int) -> tuple[Array, Array]:
    """A flat vector's part for the components, shaped as `Scores.rows`, and that for the transitions."""
    rows, of_transitions = np.split(direction, [num_components * width])
    return packed(rows.reshape(-1, width), np.float32), of_transitions


def entry_projections(frames: Array, rows: Array, frame: Array, component: Array) -> Array:
    """rows[component] . frames[frame], for each entry of `component_weights`."""
    starts = np.arange(len(frame) + 1, dtype=np.int32)
    return projections(frames, rows, starts, frame, component, np.ones(len(frame), np.float32))


@kernel
def projections(
    frames: Array, rows: Array, starts: Array, frame: Array, component: Array, value: Array
) -> Array:
    out, partial = np.zeros(len(starts) - 1), np.empty(frames.shape[1], np.float32)
    for row in range(len(out)):
        # Summing column by column first lets the inner loop use vector instructions.
        partial[:] = 0.0
        for entry in range(starts[row], starts[row + 1]):
            time, owner, share = np.uint32(frame[entry]), np.uint32(component[entry]), value[entry]
            for k in range(len(partial)):
                partial[k] += share * rows[owner, k] * frames[time, k]
        for k in range(len(partial)):
            out[row] += partial[k]
    return out


@kernel
def _add_entries(
    frames: Array, sums: Array, starts: Array, frame: Array, component: Array, value: Array, weights: Array
) -> None:
    for row in range(len(weights)):
        if abs(weights[row]) < 1e-12:  # Smaller ones would lead to denormals, which are slow.
            continue
        for entry in range(starts[row], starts[row + 1]):
            time, owner = np.uint32(frame[entry]), np.uint32(component[entry])
            share = weights[row] * value[entry]
            for k in range(frames.shape[1]):
                sums[owner, k] += share * frames[time, k]
