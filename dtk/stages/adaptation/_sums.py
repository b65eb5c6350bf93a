"""Tree, LDA and MLLT statistics in statistics files, which sum-stats can add."""

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.hmm.context_stats import NO_CONTEXT, PHONE, ContextStats
from dtk.hmm.topology import MAX_PHONE
from dtk.hmm.tree import PDF_CLASS
from dtk.io.provenance import Ledger
from dtk.io.stats import Sums, read_sums
from dtk.update.lda import LdaStats
from dtk.update.row_by_row import TransformStats


def tree_matrices(stats: ContextStats) -> dict[str, Array]:
    return {"rows/events": stats.events, "rows/sums": stats.sums}


def read_tree_stats(name: str) -> ContextStats:
    events, sums = _matrices(name, read_sums(name, "tree"), "rows/events", "rows/sums")
    _require(name, events.shape == (len(sums), 4) and sums.shape[1] % 2 == 1 and sums.shape[1] > 1)
    _require(name, events.min() >= NO_CONTEXT and events.max() <= MAX_PHONE and sums[:, -1].min() > 0)
    _require(name, events[:, [PHONE, PDF_CLASS]].min() >= 0)
    return ContextStats.pooled(events.astype(np.int32), sums)


def lda_matrices(stats: LdaStats) -> dict[str, Array]:
    return {"classes": stats.classes, "scatter": stats.scatter}


def read_lda_stats(name: str) -> LdaStats:
    classes, scatter = _matrices(name, read_sums(name, "lda"), "classes", "scatter")
    _require(name, scatter.shape == (classes.shape[1] - 1,) * 2)
    return LdaStats(classes, scatter)


def mllt_matrices(stats: TransformStats) -> dict[str, Array]:
    return {"quadratic": np.concatenate(stats.quadratic), "total/frames": np.array([[stats.count]])}


def read_mllt_stats(name: str, fingerprint: str, dim: int) -> TransformStats:
    quadratic, count = _matrices(name, read_sums(name, "mllt", fingerprint), "quadratic", "total/frames")
    _require(name, quadratic.shape == (dim * dim, dim) and count.sum() >= 0)
    return TransformStats(float(count.sum()), np.zeros((dim, dim)), quadratic.reshape(dim, dim, dim))


def _matrices(name: str, sums: Sums, *keys: str) -> list[Array]:
    ledger = Ledger()
    ledger.add(str(name), sums.parts)
    ledger.check_complete()
    if not all(key in sums.matrices and sums.matrices[key].size for key in keys):
        raise DtkError(f"{name}: the statistics hold no frames")
    return [sums.matrices[key] for key in keys]


def _require(name: str, holds: object) -> None:
    if not holds:
        raise DtkError(f"{name}: the statistics are damaged")
