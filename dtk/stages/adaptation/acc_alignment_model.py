from collections.abc import Iterator

import numpy as np

from dtk.core.arrays import Array
from dtk.core.stats import Stats
from dtk.infer.accumulate import add_weights, component_weights, no_counts
from dtk.infer.labelled import Labelled, in_batches
from dtk.io.codecs import FEATURES
from dtk.io.stats import write_stats
from dtk.io.tables import lookup_table, read_table
from dtk.models.files import read_hmm
from dtk.stages.adaptation._labels import Input, LabelTable, same_frames
from dtk.stages.feature_settings import check_features
from dtk.stages.threads import in_order
from dtk.stages.utterances import Job, each_utterance


def acc_alignment_model(
    model: str,
    adapted_rspec: str,
    plain_rspec: str,
    ali_rspec: str,
    stats_out: str,
    *,
    input: Input = "ali",
    job: Job = Job(),
) -> None:
    """Sum unadapted features under the posteriors of adapted ones, for a speaker-independent model.

    From these statistics, update-ml makes the model for the first pass of decoding. Give it
    --update-flags=mv, so that the two models keep the same Gaussians.

        dtk acc-alignment-model exp/sat/final.mdl scp:adapted.scp scp:plain.scp ark:ali.ark exp/sat/si.stats
    """
    check_features(model, adapted_rspec)
    check_features(model, plain_rspec)
    hmm = read_hmm(model)
    labels = LabelTable(ali_rspec, input, np.ones(hmm.transitions.num_ids + 1))
    counts = no_counts(hmm.score(np.zeros((1, hmm.dim), np.float32)))
    totals = {"objective": 0.0, "frames": 0.0, "utterances": 0.0}
    with labels.opened() as weights_of, lookup_table(plain_rspec, FEATURES) as plain:

        def label(key: str, adapted: Array) -> Labelled:
            feats = same_frames(adapted, plain.require(key))
            for each in feats, adapted:
                hmm.mixtures.family.check(each)
            return Labelled(feats, weights_of(key, feats), adapted)

        def share(batch: Labelled) -> tuple[Labelled, tuple[Array, ...]]:
            return batch, component_weights(hmm.score(batch.scored_feats), batch.weights)

        def utterances() -> Iterator[Labelled]:
            for _, utterance in each_utterance(label, read_table(adapted_rspec, FEATURES, job.shard), job):
                totals["utterances"] += 1
                yield utterance

        for batch, components in in_order(share, in_batches(utterances()), job.num_threads):
            add_weights(counts, hmm.score(batch.feats), batch.weights, components)
    totals["frames"] = float(counts.occupancy.sum())
    # The auxiliary function of the plain features, which the update raises.
    totals["objective"] = float(np.vdot(counts.components, hmm.mixtures.rows))
    write_stats(stats_out, Stats(hmm.fingerprint, {"ml": counts}, totals), job.shard, adapted_rspec)
