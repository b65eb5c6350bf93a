import logging
from typing import Annotated

import numpy as np

from dtk.io.stream import write_matrix
from dtk.stages.adaptation._sums import read_lda_stats
from dtk.update.lda import lda_transform

log = logging.getLogger(__name__)


def est_lda(stats: str, matrix_out: str, *, dim: Annotated[int, "Dimensions to keep."] = 40) -> None:
    """Estimate the projection of spliced features that best separates the pdfs.

    The matrix goes to prepare-feats --transform, and to est-mllt.

        dtk est-lda --dim=40 exp/lda/lda.stats exp/lda/lda.mat
    """
    transform, separations = lda_transform(read_lda_stats(stats), dim)
    write_matrix(matrix_out, transform.astype(np.float32))
    kept = separations[:dim].sum()
    log.info("%d dimensions keep %.4f of a between-class variance of %.4f", dim, kept, separations.sum())
