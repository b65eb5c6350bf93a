"""How the values of tables are encoded. Graphs, lattices and audio have modules of their own."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np

from dtk.core.arrays import Array, offsets_of
from dtk.core.weights import Weights
from dtk.io import compression
from dtk.io.limits import MAX_DIMENSION, MAX_FRAMES
from dtk.io.stream import Reader, Writer
from dtk.io.text import normalised

Value = TypeVar("Value")
# In binary tables of integers and posteriors, each number follows a byte that gives its size.
_CELL = np.dtype([("size", "i1"), ("value", "<i4")])
_CELL_VALUE = struct.Struct("<xi")


@dataclass(frozen=True)
class Codec(Generic[Value]):
    """Reads and writes one kind of value. `read` must consume the value and nothing after it."""

    read: Callable[[Reader], Value]
    write: Callable[[Writer, Value], None]
    skip: Callable[[Reader], None] | None = None  # passes over a value faster than `read` does
    marked: bool = True  # whether a binary value starts with Kaldi's \0B


def _read_features(reader: Reader) -> Array:
    matrix = reader.matrix((MAX_FRAMES, MAX_DIMENSION))
    if matrix.dtype == np.float32:
        return matrix
    with np.errstate(all="ignore"):  # Stages list the utterances whose features are not finite.
        return matrix.astype(np.float32)


def _write_features(writer: Writer, feats: Array) -> None:
    writer.matrix(np.asarray(feats, np.float32))


def compressed_features(method: int = compression.AUTOMATIC) -> Codec[Array]:
    """FEATURES, written with Kaldi's lossy --compression-method (1 to 7) where that is possible."""

    def write(writer: Writer, feats: Array) -> None:
        if writer.binary and feats.size and np.isfinite(feats).all():
            writer.raw(compression.compress(feats, method))
        else:
            _write_features(writer, feats)

    return replace(FEATURES, write=write)


def _read_cells(reader: Reader, count: int) -> Array:
    cells = reader.array(_CELL, count)
    if cells["size"].tobytes().strip(b"\4"):
        raise reader.error("damaged data: expected numbers of four bytes")
    return cells["value"].copy()


def _write_cells(writer: Writer, values: Array) -> None:
    cells = np.empty(len(values), _CELL)
    cells["size"], cells["value"] = 4, values
    writer.raw(cells.tobytes())


def _read_length(reader: Reader) -> int:
    length = reader.int()
    if not 0 <= length <= MAX_FRAMES:
        raise reader.error(f"a length of {length:,} is damaged or past the limit of {MAX_FRAMES:,}")
    return length


def _whole_line(reader: Reader) -> bytes:
    """A line of numbers. Only its end shows that the last number is whole."""
    start = reader.tell()
    line = reader.line()
    if reader.in_archive and reader.tell() == start + len(line):
        raise reader.error("the last line has no end, so the table may be cut short")
    return line


def _read_ints(reader: Reader) -> Array:
    if reader.binary:
        return _read_cells(reader, _read_length(reader))
    words = _whole_line(reader).split()
    bracketed = words[:1] == [b"["] and words[-1] == b"]"  # as kaldiio writes them
    return reader.parse(words[1:-1] if bracketed else words, np.int32)


def _skip_ints(reader: Reader) -> None:
    if reader.binary:
        reader.skip(_read_length(reader) * _CELL.itemsize)
    else:
        _whole_line(reader)


def _write_ints(writer: Writer, values: Any) -> None:
    array = np.asarray(values, np.int32)
    if writer.binary:
        writer.int(len(array))
        _write_cells(writer, array)
    else:
        writer.token(*array.tolist())
        writer.newline()


def _read_tokens(reader: Reader) -> list[str]:
    if reader.binary:
        raise reader.error("expected words, found binary data")
    try:
        return normalised(reader.line().decode()).split()
    except UnicodeDecodeError:
        raise reader.error("not UTF-8 text; save the file as UTF-8") from None


def _write_tokens(writer: Writer, tokens: Sequence[str]) -> None:
    writer.raw((" ".join(tokens) + "\n").encode())


def _read_posterior(reader: Reader) -> Weights:
    counts, transitions, values = _binary_posterior(reader) if reader.binary else _text_posterior(reader)
    if not np.isfinite(values).all() or (transitions < 0).any():
        raise reader.error("a posterior has a negative id or a weight that is not finite")
    return Weights(np.repeat(np.arange(len(counts)), counts), transitions, values)


def _binary_posterior(reader: Reader) -> tuple[Sequence[int], Array, Array]:
    num_frames = _read_length(reader)
    counts: list[int] = []

    def size_of(data: memoryview) -> int:
        counts.clear()
        position, last = 0, len(data) - _CELL.itemsize
        for _ in range(num_frames):
            if position > last:
                return position + _CELL.itemsize
            (count,) = _CELL_VALUE.unpack_from(data, position)
            if count < 0:
                return -1
            counts.append(count)
            position += 5 + 10 * count
        return position

    cells = _read_cells(reader, reader.measure(size_of) // _CELL.itemsize)
    pairs = np.delete(cells, offsets_of(2 * np.array(counts) + 1)[:-1])
    return counts, pairs[::2], pairs[1::2].view(np.float32)


def _text_posterior(reader: Reader) -> tuple[Sequence[int], Array, Array]:
    *frames, rest = (frame.split() for frame in _whole_line(reader).split(b"]"))
    if rest or any(frame[:1] != [b"["] or len(frame) % 2 == 0 for frame in frames):
        raise reader.error("expected a posterior such as [ 1 0.5 2 0.5 ] [ 3 1 ]")
    pairs = [word for frame in frames for word in frame[1:]]
    counts = [len(frame) // 2 for frame in frames]
    return counts, reader.parse(pairs[::2], np.int32), reader.parse(pairs[1::2], np.float64)


def _write_posterior(writer: Writer, weights: Weights) -> None:
    order = np.argsort(weights.frame, kind="stable")
    transitions, values = weights.transition[order], weights.value[order].astype(np.float32)
    counts = np.bincount(weights.frame)
    offsets = offsets_of(counts)
    if writer.binary:
        pairs = np.column_stack([transitions, values.view(np.int32)]).ravel()
        writer.int(len(counts))
        _write_cells(writer, np.insert(pairs, 2 * offsets[:-1], counts))
        return
    texts = [f"{transition} {value}" for transition, value in zip(transitions.tolist(), values.astype(str))]
    for start, end in pairwise(offsets):
        writer.token("[", *texts[start:end], "]")
    writer.newline()


MATRIX: Codec[Array] = Codec(Reader.matrix, Writer.matrix, Reader.skip_matrix)
FEATURES: Codec[Array] = Codec(_read_features, _write_features, Reader.skip_matrix)
VECTOR: Codec[Array] = Codec(Reader.vector, Writer.vector)
INTS: Codec[Array] = Codec(_read_ints, _write_ints, _skip_ints)
TOKENS: Codec[list[str]] = Codec(_read_tokens, _write_tokens, marked=False)
POSTERIOR: Codec[Weights] = Codec(_read_posterior, _write_posterior)
