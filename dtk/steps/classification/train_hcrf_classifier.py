from functools import partial
from pathlib import Path

from dtk.models.loglinear_classifiers import HcrfTraining, hcrf_classifier
from dtk.steps.classification._retraining import MaxSkipped, retrain


def train_hcrf_classifier(
    feats_rspec: str,
    labels: str,
    parent: Path,
    folder: Path,
    *,
    settings: HcrfTraining = HcrfTraining(),
    max_skipped: MaxSkipped = 0.5,
) -> None:
    """Train a hidden conditional random field to classify, starting from train-classifier's HMMs.

    PARENT is best trained with --criterion=ml. classify takes FOLDER.

        dtk train-hcrf-classifier ark:train.ark train.labels exp/hmm exp/hcrf
    """
    retrain(partial(hcrf_classifier, settings=settings), feats_rspec, labels, parent, folder, max_skipped)
