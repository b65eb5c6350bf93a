"""Speaker adaptation of features to an HMM, in memory."""

from collections.abc import Iterable

import numpy as np

from dtk.core.errors import DtkError
from dtk.infer.accumulate import component_weights
from dtk.infer.labelled import Labelled, in_batches
from dtk.models.hmm import Hmm
from dtk.update.fmllr import Adaptation, Fmllr, FmllrOptions
from dtk.update.row_by_row import TransformStats


class Adapter:
    """Estimates fMLLR transforms towards `model`. Threads may share it.

    `posterior_model` shares each frame's weight among Gaussians in its place, as the alignment model of
    speaker-adaptive training does after a first pass on unadapted features.
    """

    def __init__(
        self, model: Hmm, options: FmllrOptions = FmllrOptions(), posterior_model: Hmm | None = None
    ) -> None:
        self.posterior_model = other = posterior_model or model
        same_gaussians = np.array_equal(other.mixtures.offsets, model.mixtures.offsets)
        if not (same_gaussians and np.array_equal(other.transitions.pdfs, model.transitions.pdfs)):
            raise DtkError("the posterior model's pdfs and numbers of Gaussians differ from the model's")
        self._fmllr = Fmllr(*model.gaussians(), model.mixtures.weights, options)

    def adapt(self, utterances: Iterable[Labelled]) -> Adaptation:
        """One speaker's transform of `feats`; the identity if there is too little speech."""
        return self._fmllr.estimate(sum(map(self._stats, in_batches(utterances)), self._fmllr.no_stats()))

    def _stats(self, batch: Labelled) -> TransformStats:
        scores = self.posterior_model.score(batch.scored_feats)
        return self._fmllr.stats(batch.feats, component_weights(scores, batch.weights))
