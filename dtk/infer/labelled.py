"""Features with weighted transition ids, and batches of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import batched
from dtk.core.errors import UnusableUtterance
from dtk.core.weights import Weights


@dataclass(frozen=True, eq=False)
class Labelled:
    feats: Array  # float32 (frames, dim): what the statistics are taken of
    weights: Weights
    posterior_feats: Array | None = None  # the same frames as the model sees them, where that differs

    @property
    def scored_feats(self) -> Array:
        return self.feats if self.posterior_feats is None else self.posterior_feats

    def thinned(self, step: int) -> "Labelled":
        """Only the frames that have weight, and of every `step` frames one, which stands for them all."""
        kept = (
            self.weights if step == 1 else self.weights.selected(self.weights.frame % step == 0).scaled(step)
        )
        used = np.zeros(len(self.feats), bool)
        used[kept.frame] = True
        weights = Weights(used.cumsum()[kept.frame] - 1, kept.transition, kept.value)
        other = None if self.posterior_feats is None else self.posterior_feats.compress(used, axis=0)
        return Labelled(self.feats.compress(used, axis=0), weights, other)

    @classmethod
    def joined(cls, parts: Sequence["Labelled"]) -> "Labelled":
        weights = Weights.joined([part.weights for part in parts], [len(part.feats) for part in parts])
        feats = np.concatenate([part.feats for part in parts], dtype=np.float32)
        if all(part.posterior_feats is None for part in parts):
            return cls(feats, weights)
        return cls(feats, weights, np.concatenate([part.scored_feats for part in parts], dtype=np.float32))


def in_batches(utterances: Iterable[Labelled], frames: int = 2**13, step: int = 1) -> Iterator[Labelled]:
    """The utterances, `thinned`, joined end to end, about this many frames at a time."""
    thinned = (utterance.thinned(step) for utterance in utterances)
    weighted = (utterance for utterance in thinned if len(utterance.feats))
    return map(Labelled.joined, batched(weighted, frames, lambda utterance: len(utterance.feats)))


def weighted(weights: Weights, factors: Array) -> Weights:
    """Scale by each transition id's factor, and drop what is then 0."""
    ids = weights.transition
    if len(ids) and not 0 < ids.min() <= ids.max() < len(factors):
        raise UnusableUtterance(f"its transition ids are not all from 1 to the model's {len(factors) - 1}")
    if len(ids) and weights.value.min() < 0:
        raise UnusableUtterance("a posterior is negative")
    weights = weights.scaled(factors[ids])
    return weights.selected(weights.value > 0)
