"""What HCRFs and MEMMs share: free weights on transition, occupancy, first- and second-order features."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.core.scores import Scores
from dtk.families.diagonal import DiagonalGaussian
from dtk.families.family import InvalidParameters
from dtk.families.full import FullGaussian
from dtk.families.gaussian import Gaussian
from dtk.families.mixtures import Mixtures
from dtk.families.whitening import Whitening
from dtk.hmm.transitions import Transitions
from dtk.io.stream import Reader, Writer
from dtk.models.emissions import read_mixtures
from dtk.models.hmm import Hmm

_VERSION = 1
_LIMIT = 1e6  # on any weight, which keeps scores finite in single precision
Full = Annotated[bool, "Weigh every product of two features, not only the squares."]


@dataclass(frozen=True)
class Start:
    """How a GMM-HMM becomes a log-linear model. With the defaults, the two score alike."""

    full: Full = False
    sharpness: Annotated[float, "Start from this multiple of each Gaussian's log density."] = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.sharpness <= 10:
            raise DtkError("--sharpness must be above 0 and at most 10")

    def fields(self, hmm: Hmm) -> dict[str, Any]:
        mixtures = hmm.mixtures
        if self.full and isinstance(mixtures.family, DiagonalGaussian):
            (means, variances), family = hmm.gaussians(), FullGaussian(hmm.dim)
            parameters = family.joined(means, variances[:, None] * np.eye(hmm.dim))
            hmm = Hmm(hmm.transitions, Mixtures(family, parameters, mixtures.weights, mixtures.offsets))
        shifts = np.zeros(hmm.mixtures.rows.shape)
        return {"hmm": hmm, "sharpness": self.sharpness, "shifts": shifts, "lm_weight": 1.0}


@dataclass(frozen=True, eq=False)
class LogLinear:
    """The weights are held as their distance from those of the Gaussians that they started from.

    A state's transition weights are `transitions.log_probs`, so that graphs hold them as they do an HMM's.
    They stay normalised, since a factor that they share is the same as the state's occupancy weight.
    """

    hmm: Hmm  # its mixtures never change
    sharpness: float
    shifts: Array  # (components, statistics + 1): weights on each component's whitened statistics
    lm_weight: float  # on the graph's log probability

    def __post_init__(self) -> None:
        mixtures = self.hmm.mixtures
        if not isinstance(mixtures.family, Gaussian):
            raise InvalidParameters(f"a log-linear model starts from Gaussians, not {mixtures.family.name}")
        if self.shifts.shape != (mixtures.num_components, mixtures.family.size + 1):
            raise InvalidParameters("the weights do not match the components")
        if not (np.abs(self.shifts).max() < _LIMIT and 1 / _LIMIT < self.lm_weight < _LIMIT):
            raise InvalidParameters("a weight is out of range")
        if not 0 < self.sharpness < _LIMIT:
            raise InvalidParameters("the sharpness is out of range")

    def with_weights(self, shifts: Array, log_probs: Array, lm_weight: float) -> Self:
        hmm = Hmm(self.transitions.with_log_probs(log_probs), self.hmm.mixtures)
        model = replace(self, hmm=hmm, shifts=shifts, lm_weight=lm_weight)
        vars(model)["whitening"] = self.whitening
        return model

    @property
    def transitions(self) -> Transitions:
        return self.hmm.transitions

    @property
    def dim(self) -> int:
        return self.hmm.dim

    @cached_property
    def whitening(self) -> Whitening:
        mixtures = self.hmm.mixtures
        assert isinstance(mixtures.family, Gaussian)
        return Whitening(mixtures.family, mixtures.parameters)

    @cached_property
    def rows(self) -> Array:
        """Each component's weights on the first-order, second-order and occupancy features."""
        rows = self.sharpness * self.hmm.mixtures.rows + self.whitening.natural(self.shifts)
        return rows.astype(np.float32)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(f"{type(self).__name__} {self.hmm.fingerprint}".encode())
        for values in self._numbers():
            digest.update(np.ascontiguousarray(values, np.float32).data)
        return digest.hexdigest()[:16]

    def _numbers(self) -> list[Any]:
        return [self.shifts, [self.sharpness, self.lm_weight]]

    def potentials(self, feats: Array) -> Scores:
        """For each pdf, the log of the sum over its hidden components of exp(weights . features)."""
        mixtures, base = self.hmm.mixtures, np.zeros(len(feats))
        return Scores(mixtures.family.frames(feats), self.rows, mixtures.offsets, self.transitions.pdfs, base)

    def _write(self, writer: Writer, opening: str) -> None:
        writer.token(opening)
        writer.int(_VERSION)
        for token, value in ("<Sharpness>", self.sharpness), ("<LmWeight>", self.lm_weight):
            writer.token(token)
            writer.float(value)
        writer.token("<Shifts>")
        writer.matrix(self.shifts.astype(np.float32))
        self.hmm.write_emissions(writer)

    @staticmethod
    def _read(reader: Reader, transitions: Transitions, opening: str) -> dict[str, Any]:
        reader.expect_version(opening, _VERSION)
        fields: dict[str, Any] = {}
        for token, name in ("<Sharpness>", "sharpness"), ("<LmWeight>", "lm_weight"):
            reader.expect(token)
            fields[name] = reader.float()
        reader.expect("<Shifts>")
        fields["shifts"] = reader.matrix().astype(float)
        return fields | {"hmm": Hmm(transitions, read_mixtures(reader))}
