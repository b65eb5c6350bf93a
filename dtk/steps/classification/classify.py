import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.batch import Batch, batched
from dtk.core.errors import DtkError
from dtk.io.codecs import FEATURES
from dtk.io.tables import read_table
from dtk.kernels.augmented import Augmented, read_any_classifier
from dtk.stages.feature_settings import check_features
from dtk.stages.threads import in_order
from dtk.stages.utterances import Job
from dtk.steps.classification._decisions import write_decisions
from dtk.steps.classification._examples import read_labels, usable

log = logging.getLogger(__name__)
_SEQUENCES_AT_ONCE = 1024


def classify(
    classifier_folder: Path,
    feats_rspec: str,
    folder: Path,
    *,
    labels: Annotated[str | None, "Each key's true label, to count errors against."] = None,
    acoustic_scale: Annotated[float | None, "Sharpness of the posteriors (default: as trained)."] = None,
    job: Job = Job(),
) -> None:
    """Label sequences with a classifier from train-classifier or train-augmented.

    FOLDER gets hyp.txt and posteriors.tsv and, with --labels, ref.txt and confusion.tsv.

        dtk classify --labels=test.labels exp/gestures ark:test.ark exp/gestures/test
    """
    classifier = read_any_classifier(classifier_folder)
    if acoustic_scale is not None:
        if isinstance(classifier, Augmented):
            raise DtkError("--acoustic-scale does not apply to an augmented model, which learns its own")
        classifier = replace(classifier, scale=acoustic_scale)
    check_features(classifier_folder, feats_rspec)
    known, keys = read_labels(labels) if labels else {}, []

    def table() -> Iterator[tuple[str, Array]]:
        for key, feats in read_table(feats_rspec, FEATURES, job.shard):
            keys.append(key)
            yield key, feats

    def decide(part: dict[str, Array]) -> dict[str, Array]:
        return dict(zip(part, classifier.posteriors(Batch.of(list(part.values())))))

    sequences = usable(table(), classifier.check, job)
    parts = map(dict, batched(sequences, _SEQUENCES_AT_ONCE))
    posteriors = {key: row for part in in_order(decide, parts, job.num_threads) for key, row in part.items()}
    truth = {key: known[key] for key in keys if key in known}
    if labels and keys and not truth:
        raise DtkError(f"{labels}: none of its keys is in {feats_rspec}")
    if labels and len(truth) < len(keys):
        log.warning("%s lacks %d of the keys, which are not scored", labels, len(keys) - len(truth))
    write_decisions(Path(folder), classifier.classes, posteriors, truth or None)
