"""Features with weighted transition ids, and batches of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array
from dtk.core.weights import Weights


@dataclass(frozen=True, eq=False)
class Labelled:
    feats: Array  # float32 (frames, dim): what the statistics are taken of
    weights: Weights
    posterior_feats: Array | None = None  # the same frames as the model sees them, where that differs

    @property
    def scored_feats(self) -> Array:
        return self.feats if self.posterior_feats is None else self.posterior_feats

    def subsampled(self, step: int) -> "Labelled":
        """One frame in every `step`, which stands for them all."""
        kept = self.weights.selected(self.weights.frame % step == 0)
        weights = Weights(kept.frame // step, kept.transition, kept.value * step)
        other = self.posterior_feats
        return Labelled(self.feats[::step], weights, None if other is None else other[::step])

    @classmethod
    def joined(cls, parts: Sequence["Labelled"]) -> "Labelled":
        weights = Weights.joined([part.weights for part in parts], [len(part.feats) for part in parts])
        feats = np.concatenate([part.feats for part in parts], dtype=np.float32)
        if all(part.posterior_feats is None for part in parts):
            return cls(feats, weights)
        return cls(feats, weights, np.concatenate([part.scored_feats for part in parts], dtype=np.float32))


def in_batches(utterances: Iterable[Labelled], frames: int = 2**15) -> Iterator[Labelled]:
    """The utterances joined end to end, about this many frames at a time."""
    batch, size = [], 0
    for utterance in utterances:
        batch.append(utterance)
        size += len(utterance.feats)
        if size >= frames:
            yield Labelled.joined(batch)
            batch, size = [], 0
    if batch:
        yield Labelled.joined(batch)
