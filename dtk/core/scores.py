"""What a model tells the search about an utterance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dtk.core.arrays import Array, pack_fields


@dataclass(frozen=True, eq=False)
class Scores:
    """Log scores of every frame under every pdf, in a form that is evaluated only where it is needed.

    Any mixture of exponential-family distributions, and any HCRF state, has this form:

        score(t, pdf) = base[t] + ln sum over the pdf's components g of exp(rows[g] . frames[t])
    """

    frames: Array  # float32 (frames, width): the sufficient statistics T(x), then a 1
    rows: Array  # float32 (components, width): the natural parameters, then ln weight - A
    offsets: Array  # int32 (pdfs + 1): pdf p owns rows[offsets[p]:offsets[p + 1]], at least one
    pdfs: Array  # int32 (transition ids + 1): the pdf of each transition id; entry 0 is unused
    base: Array  # float64 (frames): ln b(x), which all pdfs share

    def __post_init__(self) -> None:
        pack_fields(
            self, frames=np.float32, rows=np.float32, offsets=np.int32, pdfs=np.int32, base=np.float64
        )

    @classmethod
    def from_table(cls, table: ArrayLike, pdfs: ArrayLike) -> "Scores":
        """Scores that are already known, as (frames, pdfs). They have no rows."""
        table = np.asarray(table)
        frames, width = table.shape
        return cls(table, np.zeros((0, width)), np.zeros(width + 1), np.asarray(pdfs), np.zeros(frames))

    def at(self, frames: slice | Array) -> "Scores":
        return Scores(self.frames[frames], self.rows, self.offsets, self.pdfs, self.base[frames])

    @property
    def num_frames(self) -> int:
        return len(self.frames)

    @property
    def num_pdfs(self) -> int:
        return len(self.offsets) - 1
