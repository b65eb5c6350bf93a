"""Reads the weights that say which transition each frame belongs to, and pairs them with features."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import check_not_negative
from dtk.core.errors import UnusableUtterance
from dtk.core.lattice import Lattice
from dtk.core.weights import Weights
from dtk.feat.pipeline import check_usable
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions
from dtk.infer.labelled import Labelled, weighted
from dtk.io.codecs import INTS, POSTERIOR, Codec
from dtk.io.lattices import LATTICE
from dtk.io.tables import lookup_table
from dtk.lattice.posteriors import lattice_weights
from dtk.stages.utterances import Job, checked_features, each_utterance

_CODECS: dict[str, Codec[Any]] = {"ali": INTS, "post": POSTERIOR, "lattice": LATTICE}

Input = Annotated[
    Literal["ali", "post", "lattice"], "What the table holds: alignments, posteriors or lattices."
]
LangFolder = Annotated[Path | None, "The lang folder, which says which phones are silence."]
SilenceWeight = Annotated[float, "Weight of silence frames, given --lang."]


def silence_factors(transitions: Transitions, lang: Path | None, silence_weight: float) -> Array:
    """The weight of each transition id."""
    check_not_negative(silence_weight=silence_weight)
    silence = Lang.for_model(lang, transitions).silence_phones if lang else []
    return np.where(np.isin(transitions.phones, silence), silence_weight, 1.0)


@dataclass(frozen=True)
class LabelTable:
    """A table of alignments, posteriors or lattices."""

    rspecifier: str
    kind: str
    factors: Array  # by transition id
    acoustic_scale: float = 0.1

    @contextmanager
    def opened(self) -> Iterator[Callable[[str, Array], Weights]]:
        """A function from an utterance's key and features to its weights."""
        with lookup_table(self.rspecifier, _CODECS[self.kind]) as table:
            yield lambda key, feats: weighted(self._weights(table.require(key), len(feats)), self.factors)

    def _weights(self, entry: Array | Weights | Lattice, num_frames: int) -> Weights:
        if isinstance(entry, Weights):
            # Posteriors may end in frames that have none, so only too many can be told.
            weights, length = entry, max(num_frames, entry.frame.max(initial=0) + 1)
        elif isinstance(entry, Lattice):
            weights, length = lattice_weights(entry, self.acoustic_scale), entry.num_frames
        else:
            weights, length = Weights.from_alignment(entry), len(entry)
        if length != num_frames:
            raise UnusableUtterance(
                f"it has {num_frames} frames of features, but {length} in {self.rspecifier}"
            )
        return weights


def labelled_utterances(
    feats_rspec: str, labels: LabelTable, job: Job, check: Callable[[Array], None] = check_usable
) -> Iterator[Labelled]:
    with labels.opened() as weights_of:

        def pair(key: str, feats: Array) -> Labelled:
            check(feats)
            return Labelled(feats, weights_of(key, feats))

        for _, utterance in each_utterance(pair, checked_features(feats_rspec, job), job):
            yield utterance


def same_frames(feats: Array, other: Array) -> Array:
    """`other`, once it is known to be as long as `feats`."""
    if len(other) != len(feats):
        raise UnusableUtterance(f"its two sets of features have {len(feats)} and {len(other)} frames")
    return other
