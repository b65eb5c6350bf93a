"""What the stages need from an acoustic model."""

from typing import Protocol

from dtk.core.arrays import Array
from dtk.core.scores import Scores
from dtk.hmm.transitions import Transitions
from dtk.io.stream import Writer


class Model(Protocol):
    @property
    def transitions(self) -> Transitions: ...

    @property
    def dim(self) -> int:
        """The dimension of the features."""

    @property
    def fingerprint(self) -> str:
        """A digest of the parameters, which survives writing and reading. Statistics carry it."""

    @property
    def pdfs(self) -> Array:
        """`Scores.pdfs`: which of its scores each transition id takes."""

    @property
    def lm_weight(self) -> float:
        """The model's own weight on graph costs."""

    def score(self, feats: Array, lengths: Array | None = None) -> Scores:
        """The scores of (frames, dim) features, which may be utterances of these lengths, end to end.

        Raises UnusableUtterance if they cannot be scored.
        """

    def write_emissions(self, writer: Writer) -> None:
        """Write the part of the model's file that follows the transitions."""
