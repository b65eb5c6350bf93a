"""Makes one classifier folder from another that holds HMMs."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.errors import DtkError
from dtk.families.gaussian import Gaussian
from dtk.models.classifier import Classifier, read_classifier, write_classifier
from dtk.models.hmm import Hmm
from dtk.stages.feature_settings import check_features, record_features
from dtk.stages.utterances import Job
from dtk.steps.classification._examples import Examples
from dtk.steps.classification._folders import check_output

MaxSkipped = Annotated[float, "Fail if more than this share of the sequences is skipped."]


def retrain(
    train: Callable[[Classifier, Batch, Array], Classifier],
    feats_rspec: str,
    labels: str,
    parent: Path,
    folder: Path,
    max_skipped: float,
) -> None:
    check_output(folder)
    start = read_classifier(parent)
    if not (isinstance(start.model, Hmm) and isinstance(start.model.mixtures.family, Gaussian)):
        raise DtkError(f"{parent}: the model is not an HMM of Gaussians")
    check_features(parent, feats_rspec)
    examples = Examples.read(feats_rspec, labels)
    write_classifier(
        folder, train(start, *examples.joined(start.classes, start.check, Job(max_skipped=max_skipped)))
    )
    record_features(feats_rspec, folder)
