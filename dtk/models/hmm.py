"""Hidden Markov models that emit from mixtures of an exponential family."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.core.scores import Scores
from dtk.families.diagonal import DiagonalGaussian
from dtk.families.family import InvalidParameters
from dtk.families.mixtures import Mixtures
from dtk.hmm.transitions import Transitions
from dtk.io.stream import Writer
from dtk.models.emissions import write_mixtures


@dataclass(frozen=True, eq=False)
class Hmm:
    transitions: Transitions
    mixtures: Mixtures
    lm_weight = 1.0

    def __post_init__(self) -> None:
        if self.transitions.num_pdfs > self.mixtures.num_pdfs:
            raise InvalidParameters(
                f"the transitions use {self.transitions.num_pdfs} pdfs of {self.mixtures.num_pdfs}"
            )

    def gaussians(self) -> tuple[Array, Array]:
        """The means and variances, each (components, dim), for methods that need diagonal Gaussians."""
        family, parameters = self.mixtures.family, self.mixtures.parameters
        if not isinstance(family, DiagonalGaussian):
            raise DtkError(f"this needs a model of diagonal Gaussians, not of the {family.name} family")
        return family.means(parameters), family.variances(parameters)

    def with_parameters(self, transitions: Transitions, mixtures: Mixtures) -> "Hmm":
        return Hmm(transitions, mixtures)

    @property
    def dim(self) -> int:
        return self.mixtures.family.dim

    @property
    def pdfs(self) -> Array:
        return self.transitions.pdfs

    @cached_property
    def fingerprint(self) -> str:
        mixtures, transitions = self.mixtures, self.transitions
        digest = hashlib.sha256(f"{mixtures.family.name} {self.dim}".encode())
        for values in mixtures.parameters, mixtures.weights, mixtures.offsets:
            digest.update(values.astype(np.float32).data)
        for values in transitions.pdfs, transitions.log_probs:
            digest.update(values[1:].astype(np.float32).data)
        return digest.hexdigest()[:16]

    def score(self, feats: Array, lengths: Array | None = None) -> Scores:
        mixtures = self.mixtures
        frames = mixtures.family.frames(feats)
        base = mixtures.family.log_base(feats)
        return Scores(frames, mixtures.rows, mixtures.offsets, self.transitions.pdfs, base)

    def write_emissions(self, writer: Writer) -> None:
        write_mixtures(writer, self.mixtures)
