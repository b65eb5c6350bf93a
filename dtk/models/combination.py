"""Two models of the same states, scoring together."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtk.core.arrays import Array
from dtk.core.scores import Scores
from dtk.families.family import InvalidParameters
from dtk.hmm.transitions import Transitions
from dtk.infer.scorer import score_table
from dtk.io.stream import Reader, Writer
from dtk.models.model import Model

_VERSION = 1


@dataclass(frozen=True, eq=False)
class Combination:
    """A path's log score is (1 - weight) times the first model's plus `weight` times the second's.

    It uses the first model's graphs; its scores make up the difference in transition weights.
    """

    OPENING = "<DtkCombination>"
    first: Model
    second: Model
    weight: float

    def __post_init__(self) -> None:
        ours, theirs = self.first.transitions, self.second.transitions
        same_ids = all(
            map(np.array_equal, (ours.triples, ours.next_states), (theirs.triples, theirs.next_states))
        )
        if not same_ids or self.first.dim != self.second.dim:
            raise InvalidParameters("the two models differ in their transition ids or feature dimension")
        if isinstance(self.first, Combination) or isinstance(self.second, Combination):
            raise InvalidParameters("a combination cannot be combined again")
        if not 0 <= self.weight <= 1:
            raise InvalidParameters("the second model's weight must be from 0 to 1")

    @property
    def transitions(self) -> Transitions:
        return self.first.transitions

    @property
    def dim(self) -> int:
        return self.first.dim

    @property
    def lm_weight(self) -> float:
        return (1 - self.weight) * self.first.lm_weight + self.weight * self.second.lm_weight

    @cached_property
    def pdfs(self) -> Array:
        return np.arange(self.transitions.num_ids + 1, dtype=np.int32)

    @cached_property
    def fingerprint(self) -> str:
        parts = f"{self.first.fingerprint} {self.second.fingerprint} {np.float32(self.weight)}"
        return hashlib.sha256(parts.encode()).hexdigest()[:16]

    def score(self, feats: Array, lengths: Array | None = None) -> Scores:
        table = self.weight * (self.second.transitions.log_probs - self.transitions.log_probs).astype(
            np.float32
        )
        base = np.zeros(len(feats))
        for model, weight in (self.first, 1 - self.weight), (self.second, self.weight):
            scores = model.score(feats, lengths)
            table = table + (weight * score_table(scores))[:, scores.pdfs]
            base += weight * scores.base
        combined = Scores.from_table(table, self.pdfs)
        combined.base[:] = base
        return combined

    def write_emissions(self, writer: Writer) -> None:
        writer.token(self.OPENING)
        writer.int(_VERSION)
        writer.float(self.weight)
        self.first.write_emissions(writer)
        self.second.transitions.write(writer)
        self.second.write_emissions(writer)

    @classmethod
    def read(
        cls, reader: Reader, transitions: Transitions, read_part: Callable[[Reader, Transitions], Model]
    ) -> "Combination":
        reader.expect_version(cls.OPENING, _VERSION)
        weight, first = reader.float(), read_part(reader, transitions)
        return cls(first, read_part(reader, Transitions.read(reader)), weight)
