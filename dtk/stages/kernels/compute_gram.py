from collections.abc import Iterator
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import batched
from dtk.io.codecs import VECTOR
from dtk.io.stream import write_matrix
from dtk.io.tables import write_table
from dtk.stages.kernels._vectors import WhiteningOption, all_vectors, check_room, each_vector, read_whitener
from dtk.stages.utterances import Job

_ROWS_AT_ONCE = 64


def compute_gram(
    rows_rspec: str,
    columns_rspec: str,
    output: str,
    *,
    whitening: WhiteningOption = None,
    table: Annotated[bool, "OUTPUT is a wspecifier for each key's row, not a file for one matrix."] = False,
    job: Job = Job(),
) -> None:
    """Write the inner products of two tables of vectors, in the tables' order. Shards take rows.

    dtk compute-gram --whitening=whitening.stats ark:test.vectors ark:train.vectors gram.mat
    """
    whitener = read_whitener(whitening)
    columns = all_vectors(columns_rspec, whitener)[1]

    def rows() -> Iterator[tuple[str, Array]]:
        vectors, done = each_vector(rows_rspec, job.shard, columns.shape[1]), 0
        for part in map(dict, batched(vectors, _ROWS_AT_ONCE)):
            done += len(part)
            check_room(0 if table else done * len(columns), "without --table, the Gram matrix")
            block = np.array(list(part.values()))
            yield from zip(part, (whitener(block) if whitener else block) @ columns.T)

    if table:
        write_table(output, VECTOR, rows())
    else:
        write_matrix(output, np.array([row for _, row in rows()], np.float32).reshape(-1, len(columns)))
