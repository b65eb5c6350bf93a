"""Many sequences, joined end to end."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from dtk.core.arrays import Array, offsets_of, pack_fields, spans

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Batch:
    feats: Array  # float32 (frames, dim)
    lengths: Array  # int32 (sequences)

    def __post_init__(self) -> None:
        pack_fields(self, feats=np.float32, lengths=np.int32)

    @classmethod
    def of(cls, sequences: Sequence[Array]) -> "Batch":
        return cls(np.concatenate(sequences, dtype=np.float32), np.array([len(each) for each in sequences]))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def offsets(self) -> Array:
        """Sequence i is `feats[offsets[i]:offsets[i + 1]]`."""
        return offsets_of(self.lengths)

    def selected(self, indices: Array) -> "Batch":
        lengths = self.lengths[indices]
        return Batch(self.feats[spans(self.offsets[:-1][indices], lengths)], lengths)

    def parts(self, frames: int = 4096) -> Iterator[tuple[slice, "Batch"]]:
        """Runs of whole sequences with about this many frames, each with its place in the batch."""
        for run in runs(self.lengths, frames):
            yield run, Batch(self.feats[self.offsets[run.start] : self.offsets[run.stop]], self.lengths[run])


def runs(sizes: Array, total: int) -> Iterator[slice]:
    """Cut a list into consecutive runs, none empty, whose sizes add up to about `total`."""
    bins = (np.cumsum(sizes, dtype=np.int64) - sizes) // total
    starts = np.flatnonzero(np.diff(bins, prepend=-1)).tolist()
    return map(slice, starts, [*starts[1:], len(sizes)])


def batched(
    items: Iterable[Item], total: int, size_of: Callable[[Item], int] = lambda item: 1
) -> Iterator[list[Item]]:
    """Gather a stream into lists, each closed as soon as its sizes reach `total`."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + size_of(item)) >= total:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
