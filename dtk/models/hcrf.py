"""Hidden conditional random fields."""

from dtk.core.arrays import Array
from dtk.core.scores import Scores
from dtk.hmm.transitions import Transitions
from dtk.io.stream import Reader, Writer
from dtk.models.hmm import Hmm
from dtk.models.loglinear import LogLinear, Start


class Hcrf(LogLinear):
    """P(w | O) is proportional to P(w)^lm_weight times the sum over hidden paths of exp(weights . features).

    A path has a state and one of its components at each frame. Nothing is normalised but the posterior.
    """

    OPENING = "<DtkHcrf>"

    @classmethod
    def from_hmm(cls, hmm: Hmm, start: Start = Start()) -> "Hcrf":
        return cls(**start.fields(hmm))

    @property
    def pdfs(self) -> Array:
        return self.transitions.pdfs

    def score(self, feats: Array, lengths: Array | None = None) -> Scores:
        return self.potentials(feats)

    def write_emissions(self, writer: Writer) -> None:
        self._write(writer, self.OPENING)

    @classmethod
    def read(cls, reader: Reader, transitions: Transitions) -> "Hcrf":
        return cls(**cls._read(reader, transitions, cls.OPENING))
