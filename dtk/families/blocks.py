"""Row-wise arithmetic on many components."""

from collections.abc import Callable

import numpy as np

from dtk.core.arrays import Array

_BLOCK_NUMBERS = 16_000


def in_blocks(function: Callable[..., Array], *arrays: Array) -> Array:
    """`function(*arrays)` a few rows at a time, so that its temporaries are small and stay in the cache."""
    rows, step = len(arrays[0]), 1 + _BLOCK_NUMBERS // arrays[0].shape[1]
    first = function(*(array[:step] for array in arrays))
    result = np.empty((rows, *first.shape[1:]), first.dtype)
    result[:step] = first
    for start in range(step, rows, step):
        result[start : start + step] = function(*(array[start : start + step] for array in arrays))
    return result
