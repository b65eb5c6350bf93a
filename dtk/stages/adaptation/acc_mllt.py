from typing import Annotated

import numpy as np

from dtk.core.checks import check_positive
from dtk.infer.accumulate import component_weights
from dtk.infer.labelled import Labelled, in_batches
from dtk.io.stats import Sums, write_sums
from dtk.models.files import read_hmm
from dtk.stages.adaptation._labels import (
    Input,
    LabelTable,
    LangFolder,
    SilenceWeight,
    labelled_utterances,
    silence_factors,
)
from dtk.stages.adaptation._sums import mllt_matrices
from dtk.stages.feature_settings import check_features
from dtk.stages.threads import in_order
from dtk.stages.utterances import Job
from dtk.update.mllt import mllt_stats
from dtk.update.row_by_row import TransformStats

_LEAST_SHARE = 0.01  # of its frame's weight, for a Gaussian to be counted


def acc_mllt(
    model: str,
    feats_rspec: str,
    ali_rspec: str,
    stats_out: str,
    *,
    lang: LangFolder = None,
    silence_weight: SilenceWeight = 0.0,
    input: Input = "ali",
    subsample: Annotated[int, "Use one frame in this many."] = 1,
    job: Job = Job(),
) -> None:
    """Sum the frames' scatter about their Gaussians' means, for est-mllt.

    The features are those that MODEL was trained on.

        dtk acc-mllt --lang=data/lang exp/lda/2.mdl scp:feats.scp ark:exp/lda/ali.ark exp/lda/mllt.stats
    """
    check_positive(subsample=subsample)
    check_features(model, feats_rspec)
    hmm = read_hmm(model)
    means, variances = hmm.gaussians()
    labels = LabelTable(ali_rspec, input, silence_factors(hmm.transitions, lang, silence_weight))

    def work(batch: Labelled) -> TransformStats:
        frames, gaussians, values = component_weights(hmm.score(batch.feats), batch.weights)
        totals = np.bincount(batch.weights.frame, batch.weights.value)
        kept = values >= _LEAST_SHARE * totals[frames]
        return mllt_stats(batch.feats, (frames[kept], gaussians[kept], values[kept]), means, variances)

    utterances = labelled_utterances(feats_rspec, labels, job, hmm.mixtures.family.check)
    batches = in_batches(utterances, 2**16, subsample)
    parts = in_order(work, batches, job.num_threads)
    first = next(parts, None)
    matrices = mllt_matrices(sum(parts, first)) if first else {}
    write_sums(stats_out, Sums("mllt", hmm.fingerprint, matrices), job.shard, feats_rspec)
