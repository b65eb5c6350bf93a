import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np

from dtk.core.errors import DtkError
from dtk.io.stream import read_matrix, write_matrix
from dtk.models.files import read_hmm, write_model
from dtk.models.hmm import Hmm
from dtk.stages.adaptation._sums import read_mllt_stats
from dtk.update.mllt import mllt_transform

log = logging.getLogger(__name__)


def est_mllt(
    model: str,
    stats: str,
    folder: Path,
    *,
    transform: Annotated[
        str | None, "The matrix that made the features, to be composed with the new one."
    ] = None,
) -> None:
    """Estimate the rotation of the features under which diagonal Gaussians fit best.

    Writes FOLDER/final.mat, which takes the place of --transform, and FOLDER/final.mdl, the model with its
    means rotated to match. Re-estimate that model on the new features.

        dtk est-mllt --transform=exp/lda/lda.mat exp/lda/2.mdl exp/lda/mllt.stats exp/lda/mllt2
    """
    hmm, folder = read_hmm(model), Path(folder)
    means, variances = hmm.gaussians()
    previous = read_matrix(transform) if transform else np.eye(hmm.dim)
    if len(previous) != hmm.dim:
        raise DtkError(f"{transform}: it makes {len(previous)} dimensions, but the model has {hmm.dim}")
    sums = read_mllt_stats(stats, hmm.fingerprint, hmm.dim)
    rotation = mllt_transform(sums)
    mixtures = replace(hmm.mixtures, parameters=np.hstack((means @ rotation.T, variances)))
    folder.mkdir(parents=True, exist_ok=True)
    write_matrix(folder / "final.mat", (rotation @ previous).astype(np.float32))
    write_model(folder / "final.mdl", Hmm(hmm.transitions, mixtures))
    log.info(
        "objective gain %.4f a frame over %.0f frames; log determinant %.4f",
        sums.gain(rotation) / sums.count,
        sums.count,
        np.linalg.slogdet(rotation)[1],
    )
