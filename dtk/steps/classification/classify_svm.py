import math
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from dtk.core.checks import check_positive
from dtk.core.errors import DtkError
from dtk.kernels.svm import svm_module
from dtk.stages.kernels._vectors import WhiteningOption, all_vectors, check_room, read_whitener
from dtk.steps.classification._decisions import write_decisions
from dtk.steps.classification._examples import read_labels


def classify_svm(
    train_rspec: str,
    train_labels: str,
    vectors_rspec: str,
    folder: Path,
    *,
    labels: Annotated[str | None, "Each key's true label, to count errors against."] = None,
    whitening: WhiteningOption = None,
    kernel: Annotated[Literal["linear", "rbf"], "The kernel between two vectors."] = "linear",
    cost: Annotated[float, "The SVM's C, for vectors scaled to a mean squared length of 1."] = 10.0,
) -> None:
    """Train scikit-learn's SVM on labelled vectors, and label others with it.

    FOLDER gets the files that classify writes, with a posterior of 1 for each decision.

        dtk classify-svm --whitening=whitening.stats ark:train.vectors train.labels ark:test.vectors exp/svm
    """
    check_positive(cost=cost)
    svm, whitener, known = svm_module(), read_whitener(whitening), read_labels(train_labels)
    train_keys, train = all_vectors(train_rspec, whitener)
    if missing := set(train_keys) - known.keys():
        raise DtkError(f"{train_labels}: no label for {min(missing)}")
    classes, indices = np.unique([known[key] for key in train_keys], return_inverse=True)
    if len(classes) < 2:
        raise DtkError(f"{train_labels}: an SVM needs at least two classes")
    keys, vectors = all_vectors(vectors_rspec, whitener, train.shape[1])
    given = read_labels(labels) if labels else {}
    if not (truth := {key: given[key] for key in keys if key in given}) and labels:
        raise DtkError(f"{labels}: none of its keys is in {vectors_rspec}")
    check_room(len(train) * max(len(train), len(vectors)), "the Gram matrix")

    from sklearn.metrics.pairwise import pairwise_kernels

    centre = train.mean(axis=0)
    length = math.sqrt(train.var(axis=0, dtype=float).sum()) or 1.0
    train, vectors = (train - centre) / length, (vectors - centre) / length
    grams = (
        pairwise_kernels(each, train, kernel, filter_params=True, gamma=0.5) for each in (train, vectors)
    )
    decided = svm.SVC(C=cost, kernel="precomputed").fit(next(grams), indices).predict(next(grams))
    write_decisions(
        Path(folder), classes.tolist(), dict(zip(keys, np.eye(len(classes))[decided])), truth or None
    )
