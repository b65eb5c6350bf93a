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
    fields = vars(record)
    for name, dtype in dtypes.items():
        fields[name] = packed(fields[name], dtype)


def offsets_of(lengths: ArrayLike) -> Array:
    """Where each of some consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(np.size(lengths) + 1, np.int32)
    offsets[1:] = np.add.accumulate(lengths)
    return offsets


def joined(parts: Sequence[Array], strides: ArrayLike | None = None) -> Array:
    """The parts end to end. Given strides, each part's values grow by the strides of those before it."""
    # `np.concatenate` would hand the interpreter's lock to another thread, and wait for it, for every part.
    dtype = np.result_type(*{part.dtype for part in parts})
    data = bytearray().join([np.ascontiguousarray(part, dtype).data for part in parts])
    whole = np.frombuffer(data, dtype).reshape(-1, *parts[0].shape[1:])
    if strides is not None:
        whole += offsets_of(strides)[:-1].repeat([len(part) for part in parts])
    return whole


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges `starts[i] : starts[i] + lengths[i]`, end to end."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1], dtype=np.int32)


def least(values: Array) -> float:
    """As `min`, which takes several times as long to start; inf if there are none."""
    return values.item(values.argmin()) if len(values) else np.inf


def greatest(values: Array) -> float:
    return values.item(values.argmax()) if len(values) else -np.inf


def within(values: Array, start: int, end: int) -> bool:
    return start <= least(values) and greatest(values) < end
