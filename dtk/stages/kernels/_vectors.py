"""Tables of fixed-length vectors."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.io.codecs import VECTOR
from dtk.io.stats import read_sums
from dtk.io.tables import read_table
from dtk.kernels.whitening import Whitener

WHITENING = "whitening"
MAX_NUMBERS = 1 << 30
WhiteningOption = Annotated[str | None, "Whiten the vectors by these statistics from acc-whitening."]


def each_vector(rspecifier: str, shard: Shard = Shard(), size: int = 0) -> Iterator[tuple[str, Array]]:
    """They must be finite, and all of `size` or else of the first one's."""
    for key, vector in read_table(rspecifier, VECTOR, shard):
        size = size or len(vector)
        if len(vector) != size or not size:
            raise DtkError(f"{rspecifier}: {key} has {len(vector)} features, not {size or 'any'}")
        if not np.abs(vector).max() < 1e15:
            raise DtkError(f"{rspecifier}: {key} holds numbers that are huge or not finite")
        yield key, vector


def all_vectors(rspecifier: str, whitener: Whitener | None, size: int = 0) -> tuple[list[str], Array]:
    keys, rows = [], []
    for key, vector in each_vector(rspecifier, size=len(whitener.mean) if whitener else size):
        keys.append(key)
        rows.append(whitener(vector) if whitener else vector)
        check_room(len(rows) * len(vector), rspecifier)
    if not keys:
        raise DtkError(f"{rspecifier}: there are no vectors")
    return keys, np.array(rows)


def check_room(numbers: int, what: str) -> None:
    if numbers > MAX_NUMBERS:
        raise DtkError(
            f"{what} would take over {MAX_NUMBERS} numbers in memory; use fewer or shorter vectors"
        )


def read_whitener(name: str | None) -> Whitener | None:
    if name is None:
        return None
    sums = read_sums(name, WHITENING, "").matrices
    match {key: matrix.shape for key, matrix in sums.items()}:
        case {"count": (1, 1), "sum": (1, size), "squares": (1, same)} if size == same and sums["count"] > 0:
            return Whitener(sums)
    raise DtkError(f"{name}: it holds no vectors' statistics")
