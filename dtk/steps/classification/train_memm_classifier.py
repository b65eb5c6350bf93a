from functools import partial
from pathlib import Path

from dtk.models.loglinear_classifiers import MemmTraining, memm_classifier
from dtk.steps.classification._retraining import MaxSkipped, retrain


def train_memm_classifier(
    feats_rspec: str,
    labels: str,
    parent: Path,
    folder: Path,
    *,
    settings: MemmTraining = MemmTraining(),
    max_skipped: MaxSkipped = 0.5,
) -> None:
    """Train a maximum entropy Markov model to classify, on the alignments of train-classifier's HMMs.

    PARENT is best trained with --criterion=ml. classify takes FOLDER.

        dtk train-memm-classifier ark:train.ark train.labels exp/hmm exp/memm
    """
    retrain(partial(memm_classifier, settings=settings), feats_rspec, labels, parent, folder, max_skipped)
