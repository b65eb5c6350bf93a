"""Names for array types, and the one layout in which kernels take them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]


def packed(values: ArrayLike, dtype: DTypeLike) -> Array:
    """The values as a contiguous, aligned, writable array: any other layout would compile a kernel again."""
    array = np.asarray(values, dtype, order="C")
    return array if array.flags.behaved else array.copy()


def pack_fields(record: object, **dtypes: DTypeLike) -> None:
    """Apply `packed` to the named fields of a frozen dataclass that is being built."""
    for name, dtype in dtypes.items():
        object.__setattr__(record, name, packed(getattr(record, name), dtype))


def offsets_of(lengths: ArrayLike) -> Array:
    """Where each of some consecutive runs starts, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(lengths))).astype(np.int32)


def joined(parts: Sequence[Array], strides: ArrayLike | None = None) -> Array:
    """The parts end to end. Given strides, each part's values grow by the strides of those before it."""
    whole = np.concatenate(parts)
    if strides is not None:
        whole += offsets_of(strides)[:-1].repeat([len(part) for part in parts])
    return whole


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges `starts[i] : starts[i] + lengths[i]`, end to end."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1], dtype=np.int32)
