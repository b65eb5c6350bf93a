"""Each sequence's few competitive classes, and what their HMMs say about it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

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


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Arrays are (sequences, competitors), and `occupancies` has their entries row by row."""

    base: Classifier[Hmm]
    batch: Batch
    classes: Array
    least: float  # smaller component posteriors are dropped
    log_likelihoods: Array
    occupancies: Occupancies

    @classmethod
    def best(cls, base: Classifier[Hmm], batch: Batch, competitors: int, least: float) -> "Shortlist":
        scores = base.log_scores(base.log_likelihoods(batch))
        return cls.of(base, batch, np.argsort(-scores, axis=1, kind="stable")[:, :competitors], least)

    @classmethod
    def of(cls, base: Classifier[Hmm], batch: Batch, classes: Array, least: float) -> "Shortlist":
        each_class = _posteriors(base, batch, classes, least)
        totals, parts = zip(*((each.log_likelihoods, each.expectations()) for each in each_class))
        order = _places(classes)
        log_likelihoods = np.concatenate(totals)[order].reshape(classes.shape)
        if not np.isfinite(log_likelihoods).all():
            raise DtkError("an augmented model needs HMMs that can all produce every sequence")
        return cls(base, batch, classes, least, log_likelihoods, Occupancies.stacked(list(parts), order))

    def under(self, base: Classifier[Hmm]) -> "Shortlist":
        """The same classes, under other HMMs."""
        return self.of(base, self.batch, self.classes, self.least)

    def covariances(self, direction: Array) -> Occupancies:
        """Cov[counts, counts . direction] of each entry."""
        each_class = _posteriors(self.base, self.batch, self.classes, self.least)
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
    base: Classifier[Hmm], batch: Batch, classes: Array, least: float
) -> Iterator[ClassPosteriors]:
    scores = base.model.score(batch.feats)
    for label in np.unique(classes).tolist():
        yield ClassPosteriors(base.hmms, scores, batch.lengths, label, np.nonzero(classes == label)[0], least)


def _places(classes: Array) -> Array:
    """Where each entry lies among the entries taken class by class."""
    return np.argsort(np.argsort(classes.ravel(), kind="stable"))
