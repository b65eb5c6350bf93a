from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from dtk.core.errors import DtkError
from dtk.kernels.augmented import read_hmm_classifier, write_augmented
from dtk.kernels.conditional import Augmentation, Conditional, train_conditional
from dtk.kernels.svm import train_large_margin
from dtk.stages.feature_settings import check_features, record_features
from dtk.stages.threads import in_order
from dtk.stages.utterances import Job
from dtk.steps.classification._examples import Examples
from dtk.steps.classification._folders import check_output
from dtk.steps.classification._retraining import MaxSkipped
from dtk.steps.cluster import Cluster


def train_augmented(
    feats_rspec: str,
    labels: str,
    base_folder: Path,
    folder: Path,
    *,
    criterion: Annotated[Literal["cml", "svm"], "Conditional maximum likelihood, or a large margin."] = "cml",
    space: Augmentation = Augmentation(),
    conditional: Conditional = Conditional(),
    num_threads: Annotated[int, "Threads to work on; 0 for every core. The result is the same."] = 1,
    max_skipped: MaxSkipped = 0.5,
) -> None:
    """Train an augmented model on the score spaces of a classifier's HMMs. classify reads FOLDER.

    dtk train-augmented ark:train.ark train.labels exp/hmm exp/caug
    """
    check_output(folder, augmented=True)
    if criterion == "svm" and (conditional.joint_iters or conditional.margin):
        raise DtkError("--joint-iters and --margin need --criterion=cml")
    base, apply = (
        read_hmm_classifier(base_folder),
        partial(in_order, num_threads=Cluster(nj=num_threads).num_threads),
    )
    check_features(base_folder, feats_rspec)
    job = Job(max_skipped=max_skipped)
    batch, indices = Examples.read(feats_rspec, labels).joined(base.classes, base.check, job)
    if criterion == "svm":
        model = train_large_margin(base, batch, indices, space, apply)
    else:
        model = train_conditional(base, batch, indices, space, conditional, apply)
    write_augmented(folder, model)
    record_features(feats_rspec, folder)
