from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.checks import check_not_negative
from dtk.core.errors import DtkError, UnusableUtterance, naming
from dtk.core.stats import Stats
from dtk.criteria.on_classes import Margin, class_mmi
from dtk.io.codecs import FEATURES
from dtk.io.stats import write_stats
from dtk.io.tables import read_table
from dtk.kernels.augmented import Augmented, read_any_classifier
from dtk.kernels.sharded import augmented_stats
from dtk.kernels.shortlist import PART_FRAMES
from dtk.models.loglinear_classifiers import aligned_stats, class_alignment
from dtk.models.memm import Memm
from dtk.stages.accumulation import keyed_batches, log_objective
from dtk.stages.feature_settings import check_features
from dtk.stages.threads import in_order
from dtk.stages.utterances import Job, each_utterance
from dtk.steps.classification._examples import class_indices, read_labels


def acc_classifier(
    classifier_folder: Path,
    feats_rspec: str,
    labels: str,
    stats_out: str,
    *,
    margin: Margin = 0.0,
    job: Job = Job(),
) -> None:
    """Accumulate the gradient of the labels' log posterior under an HMM, HCRF or augmented classifier.

    For an MEMM it is that of the alignments of the HMMs that it started from. The features are streamed.

        dtk acc-classifier --shard=1/2 exp/caug0 scp:train.scp train.labels 0.1.stats
    """
    check_not_negative(margin=margin)
    classifier, known = read_any_classifier(classifier_folder), read_labels(labels)
    check_features(classifier_folder, feats_rspec)
    if margin and not isinstance(classifier, Augmented) and isinstance(classifier.model, Memm):
        raise DtkError("--margin does not apply to an MEMM")

    def checked(key: str, feats: Array) -> Array:
        if key not in known:
            raise UnusableUtterance(f"it has no label in {labels}")
        with naming(key):
            classifier.check(feats)
        return feats

    def work(part: dict[str, Array]) -> Stats:
        indices = class_indices({key: known[key] for key in part}, classifier.classes)
        batch, right = Batch.of(list(part.values())), np.array(list(indices.values()))
        if isinstance(classifier, Augmented):
            return augmented_stats(classifier, batch, right, margin)
        if isinstance(model := classifier.model, Memm):
            return aligned_stats(
                model, batch, class_alignment(replace(classifier, model=model.hmm), batch, right)
            )
        return classifier.criterion_stats(batch, right, partial(class_mmi, margin=margin))

    usable = each_utterance(checked, read_table(feats_rspec, FEATURES, job.shard), job)
    nothing = Stats(classifier.fingerprint, {}, {"objective": 0, "frames": 0, "utterances": 0})
    stats = sum(in_order(work, keyed_batches(usable, PART_FRAMES), job.num_threads), nothing)
    log_objective(stats)
    write_stats(stats_out, stats, job.shard, feats_rspec)
