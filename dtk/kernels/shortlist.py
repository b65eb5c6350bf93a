"""Each sequence's few competitive classes, and what their HMMs say about it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.errors import DtkError
from dtk.kernels.occupancies import Occupancies
from dtk.kernels.posteriors import ClassPosteriors
from dtk.models.classifier import Classifier
from dtk.models.hmm import Hmm

PART_FRAMES = 1 << 15
Map = Callable[..., Iterator]  # `map`, or a version of it that uses threads


@dataclass(frozen=True)
class Sharing:
    """How a frame is shared among components."""

    least: float  # smaller posteriors are dropped
    sharpness: float  # Each weighted density is raised to this power, and the sum over paths to its inverse.


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Arrays are (sequences, competitors), and `occupancies` has their entries row by row."""

    base: Classifier[Hmm]
    batch: Batch
    classes: Array
    sharing: Sharing
    log_likelihoods: Array
    occupancies: Occupancies

    @classmethod
    def best(cls, base: Classifier[Hmm], batch: Batch, competitors: int, sharing: Sharing) -> "Shortlist":
        scores = base.log_scores(base.log_likelihoods(batch))
        return cls.of(base, batch, np.argsort(-scores, axis=1, kind="stable")[:, :competitors], sharing)

    @classmethod
    def of(cls, base: Classifier[Hmm], batch: Batch, classes: Array, sharing: Sharing) -> "Shortlist":
        each_class = _posteriors(base, batch, classes, sharing)
        totals, parts = zip(*((each.log_likelihoods, each.expectations()) for each in each_class))
        order = _places(classes)
        log_likelihoods = np.concatenate(totals)[order].reshape(classes.shape) / sharing.sharpness
        if not np.isfinite(log_likelihoods).all():
            raise DtkError("an augmented model needs HMMs that can all produce every sequence")
        return cls(base, batch, classes, sharing, log_likelihoods, Occupancies.stacked(list(parts), order))

    def under(self, base: Classifier[Hmm]) -> "Shortlist":
        """The same classes, under other HMMs."""
        return self.of(base, self.batch, self.classes, self.sharing)

    def covariances(self, direction: Array) -> Occupancies:
        """Cov[counts, counts . direction] of each entry."""
        each_class = _posteriors(self.base, self.batch, self.classes, self.sharing)
        return Occupancies.stacked(
            [each.covariances(direction) for each in each_class], _places(self.classes)
        )

    @property
    def leads(self) -> Array:
        """Each class's log-likelihood ratio, with the priors, against its best rival."""
        scores = self.log_likelihoods + np.log(self.base.priors)[self.classes]
        second, first = np.sort(scores, axis=1)[:, -2:, None].transpose(1, 0, 2)
        return scores - np.where(scores == first, second, first)


def _posteriors(
    base: Classifier[Hmm], batch: Batch, classes: Array, sharing: Sharing
) -> Iterator[ClassPosteriors]:
    scores = base.model.score(batch.feats)
    scores = replace(scores, rows=sharing.sharpness * scores.rows, base=sharing.sharpness * scores.base)
    for label in np.unique(classes).tolist():
        chosen = np.nonzero(classes == label)[0]
        yield ClassPosteriors(base.hmms, scores, batch.lengths, label, chosen, sharing.least)


def _places(classes: Array) -> Array:
    """Where each entry lies among the entries taken class by class."""
    return np.argsort(np.argsort(classes.ravel(), kind="stable"))
