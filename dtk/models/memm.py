"""Maximum entropy Markov models."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from dtk.core.arrays import Array, offsets_of
from dtk.core.checks import check_range
from dtk.core.scores import Scores
from dtk.families.family import InvalidParameters
from dtk.hmm.successors import Successors
from dtk.hmm.transitions import Transitions
from dtk.infer.scorer import score_table
from dtk.io.stream import Reader, Writer
from dtk.models.hmm import Hmm
from dtk.models.loglinear import LogLinear, Start

_FLOOR = -300.0  # below a frame's best potential, so that no normaliser underflows


@dataclass(frozen=True)
class MemmStart:
    weights: Start = Start(sharpness=0.3)
    leak: Annotated[float, "Weight of a state's jumps to any state, where its arcs weigh 1."] = 10.0

    def __post_init__(self) -> None:
        check_range(0, 10_000, leak=self.leak)


@dataclass(frozen=True, eq=False)
class Memm(LogLinear):
    """P(q_t | o_t, q_t-1) = a(q_t-1, q_t) exp(potential(q_t, o_t)) / Z(o_t, q_t-1).

    Besides its HMM's arcs, each state has a jump to every pdf. No word sequence takes one, so a path loses
    probability at a frame that suits none of its successors. Without jumps, such a frame would cost nothing.
    """

    OPENING = "<DtkMemm>"
    jumps: Array  # (pdfs): their weights, where a state's arcs have 1 in all

    def __post_init__(self) -> None:
        super().__post_init__()
        if (
            self.jumps.shape != (self.hmm.mixtures.num_pdfs,)
            or not 0 <= self.jumps.min() <= self.jumps.max() < 1e6
        ):
            raise InvalidParameters("every pdf needs a jump weight from 0 to a million")

    @classmethod
    def from_hmm(cls, hmm: Hmm, counts: Array, start: MemmStart = MemmStart()) -> "Memm":
        """The jumps are shared among the pdfs as are `counts`, each transition id's frames."""
        frames = 1 + np.bincount(hmm.transitions.pdfs[1:], counts[1:], hmm.mixtures.num_pdfs)
        return cls(**start.weights.fields(hmm), jumps=start.leak * frames / frames.sum())

    @property
    def pdfs(self) -> Array:
        """The normaliser depends on a state's arcs, so states that share a pdf have their own scores."""
        return self.transitions.rows

    @cached_property
    def successors(self) -> Successors:
        return Successors(self.transitions, len(self.jumps))

    @cached_property
    def arc_weights(self) -> Array:
        """By transition id; id 0 starts an utterance."""
        return np.append(1, np.exp(np.maximum(self.transitions.log_probs[1:], _FLOOR)))

    @cached_property
    def exit_weights(self) -> Array:
        """By row: the log weight of leaving the phone, or 0 where no arc does."""
        transitions = self.transitions
        return np.bincount(transitions.rows, transitions.log_probs * transitions.is_final)

    @cached_property
    def _arcs(self) -> Any:
        from scipy.sparse import csr_array

        rows, successors = self.transitions.rows, self.successors
        shape = rows[-1] + 1, successors.members.shape[0]
        return csr_array((self.arc_weights, (rows, successors.targets)), shape)

    def relative(self, potentials: Scores) -> Array:
        """The potentials less each frame's best, as (frames, pdfs)."""
        table = score_table(potentials)
        return np.maximum(table - table.max(axis=1, keepdims=True), _FLOOR, dtype=float)

    def score(self, feats: Array, lengths: Array | None = None) -> Scores:
        """Along any path, these and the log transition weights add up to ln P(path | features).

        A transition id does not tell the previous state, so each frame bears the next one's normaliser. The
        last frame has none, and takes back the exit's weight.
        """
        table = self.relative(self.potentials(feats))
        odds = np.exp(table.T, order="C")
        log_z = np.log(self._arcs @ (self.successors.members @ odds) + self.jumps @ odds).T
        scores = table[:, self.transitions.pdfs[self.transitions.first_ids[:-1]]]
        starts = offsets_of([len(feats)] if lengths is None else lengths)[:-1]
        scores[starts] -= log_z[starts, :1]
        log_z[starts] = self.exit_weights
        scores[:-1] -= log_z[1:]
        scores[-1] -= log_z[0]
        return Scores.from_table(scores, self.pdfs)

    def _numbers(self) -> list[Any]:
        return [*super()._numbers(), self.jumps]

    def write_emissions(self, writer: Writer) -> None:
        self._write(writer, self.OPENING)
        writer.token("<Jumps>")
        writer.vector(self.jumps.astype(np.float32))

    @classmethod
    def read(cls, reader: Reader, transitions: Transitions) -> "Memm":
        fields = cls._read(reader, transitions, cls.OPENING)
        reader.expect("<Jumps>")
        return cls(**fields, jumps=reader.vector().astype(float))
