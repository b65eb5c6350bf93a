"""Kaldi's encoding of tokens, numbers, vectors and matrices, in binary and in text."""

import builtins
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from dtk.core.arrays import Array
from dtk.io import compression
from dtk.io.buffer import Buffer
from dtk.io.files import Name, open_input, open_output, shown
from dtk.io.limits import MAX_OBJECT_BYTES, MAX_TOKEN_BYTES

BINARY_MARK = b"\0B"
SPACE = re.compile(rb"\s*")
WORD = re.compile(rb"\S*")
_INSIDE_BRACKETS = re.compile(rb"[^\]]*")
_INTEGERS = {4: struct.Struct("<i"), 256 - 4: struct.Struct("<I"), 8: struct.Struct("<q")}
_REALS = {4: struct.Struct("<f"), 8: struct.Struct("<d")}
_MATRIX_TYPES: dict[str, np.dtype[Any]] = {"FM": np.dtype("<f4"), "DM": np.dtype("<f8")}
_VECTOR_TYPES: dict[str, np.dtype[Any]] = {"FV": np.dtype("<f4"), "DV": np.dtype("<f8")}


class Reader(Buffer):
    """Reads Kaldi objects. Arrays keep their stored precision; those in text are float64."""

    binary = False
    in_archive = False  # whether other entries may follow this object

    def begin(self) -> None:
        """Start an object, whose first bytes say whether it is binary."""
        self.binary = self.peek(1) == BINARY_MARK[:1] and self.peek(2) == BINARY_MARK
        if self.binary:
            self.take(2)

    def token(self) -> str:
        self.take_matching(SPACE)
        word = self.take_matching(WORD, MAX_TOKEN_BYTES)
        self.take(1 if not word or self.binary else 0)
        return word.decode(errors="replace")

    def peek_token(self) -> str:
        """The next token, or "" at the end of the file."""
        if not self.binary:
            self.take_matching(SPACE)
        return b"".join(self.peek(256).split(maxsplit=1)[:1]).decode(errors="replace")

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if (found := self.token()) != token:
                raise self.error(f"expected {token}, found {found[:40]!r}")

    def expect_version(self, opening: str, version: builtins.int) -> None:
        """The token and number that open a section in one of dtk's own formats."""
        self.expect(opening)
        if (found := self.int()) != version:
            raise self.error(f"{opening} has format version {found}, but this dtk reads {version}")

    def int(self, signed: bool = True) -> builtins.int:
        value = self._number(_INTEGERS, np.int64, "an integer")
        if not (-(2**31) <= value < 2**31 if signed else 0 <= value < 2**32):
            raise self.error(f"the integer {value} is out of range")
        return value

    def float(self) -> builtins.float:
        return self._number(_REALS, np.float64, "a number")

    def ints(self) -> Array:
        """An integer vector inside an object, as int32. Tables of them have another form: see codecs.INTS."""
        if self.binary:
            return self.array("<i4", self.int())
        return self.parse(self._bracketed("a list of integers").split(), np.int32)

    def vector(self) -> Array:
        if not self.binary:
            return self.parse(self._bracketed("a vector").split(), np.float64)
        if (kind := self.token()) not in _VECTOR_TYPES:
            raise self.error(f"expected a vector, found {kind[:40]!r}")
        return self.array(_VECTOR_TYPES[kind], self.int())

    def matrix(self, limits: tuple[builtins.int, builtins.int] | None = None) -> Array:
        """A matrix, with at most `limits` rows and columns."""
        if not self.binary:
            matrix = self._text_matrix()
            self._check_shape(matrix.shape, limits)
            return matrix
        kind, shape, size = self._matrix_header()
        self._check_shape(shape, limits)
        if kind in _MATRIX_TYPES:
            return self.array(_MATRIX_TYPES[kind], shape[0] * shape[1]).reshape(shape)
        body = self.take(size)
        return compression.decompress(kind, body) if all(shape) else np.zeros((0, 0), np.float32)

    def skip_matrix(self) -> None:
        if self.binary:
            self.skip(self._matrix_header()[2])
        else:
            self._bracketed("a matrix")

    def parse(self, words: Sequence[bytes], dtype: DTypeLike) -> Array:
        """Numbers from their text."""
        convert = int if np.dtype(dtype).kind == "i" else float
        try:
            return np.array(list(map(convert, words)), dtype)
        except (ValueError, OverflowError):
            if len(words) > 1:
                for word in words:
                    self.parse([word], dtype)
            kind = "an integer" if convert is int else "a number"
            raise self.error(f"expected {kind}, found {words[0][:40].decode(errors='replace')!r}") from None

    def _number(self, layouts: dict[builtins.int, struct.Struct], dtype: DTypeLike, what: str) -> Any:
        if not self.binary:
            return self.parse([self.token().encode()], dtype).item()
        layout = layouts.get(self.take(1)[0])
        if layout is None:
            raise self.error(f"expected {what} at byte {self.tell() - 1}")
        return layout.unpack(self.take(layout.size))[0]

    def _bracketed(self, what: str) -> bytes:
        self.take_matching(SPACE)
        if self.peek(1) != b"[":
            raise self.error(f"expected {what}, found {self.token()[:40]!r}")
        inside = self.take_matching(_INSIDE_BRACKETS)[1:]
        self.take(1)
        return inside

    def _text_matrix(self) -> Array:
        lines = self._bracketed("a matrix").replace(b";", b"\n").splitlines()
        rows = [self.parse(words, np.float64) for line in lines if (words := line.split())]
        for number, row in enumerate(rows, 1):
            if len(row) != len(rows[0]):
                raise self.error(f"row {number} has {len(row)} values, but row 1 has {len(rows[0])}")
        return np.array(rows) if rows else np.zeros((0, 0))

    def _matrix_header(self) -> tuple[str, tuple[builtins.int, builtins.int], builtins.int]:
        """A binary matrix's kind, its shape and the number of bytes still to read."""
        kind = self.token()
        if kind in _MATRIX_TYPES:
            rows, columns = self.int(), self.int()
            size = rows * columns * _MATRIX_TYPES[kind].itemsize
        elif kind in compression.LAYOUTS:
            rows, columns = struct.unpack("<8xii", self.peek(16).ljust(16, b"\0"))
            per_column, per_value = compression.LAYOUTS[kind]
            size = 16 + columns * (per_column + rows * per_value)
        else:
            raise self.error(f"expected a matrix, found {kind[:40]!r}")
        if min(rows, columns) < 0 or size > MAX_OBJECT_BYTES or (rows and not columns):
            raise self.error(f"a matrix of {rows} by {columns} is damaged or past the limit of 2 GiB")
        return kind, (rows, columns), size

    def _check_shape(self, shape: Sequence[builtins.int], limits: Sequence[builtins.int] | None) -> None:
        for size, limit, what in zip(shape, limits or (), ("rows", "columns")):
            if size > limit:
                raise self.error(f"{size:,} {what} are more than the limit of {limit:,}")


class Writer:
    """Writes Kaldi objects. Arrays of float64 are stored as doubles, and all others as floats."""

    def __init__(self, file: BinaryIO, binary: bool = True) -> None:
        self.binary = binary
        self.size = 0  # bytes written so far
        self._file = file

    def begin(self) -> None:
        if self.binary:
            self.raw(BINARY_MARK)

    def raw(self, data: bytes | memoryview) -> None:
        self._file.write(data)
        self.size += len(data)

    def token(self, *tokens: str) -> None:
        self.raw("".join(f"{token} " for token in tokens).encode())

    def newline(self) -> None:
        """End the line, if this is text."""
        if not self.binary:
            self.raw(b"\n")

    def int(self, value: builtins.int, signed: bool = True) -> None:
        if self.binary:
            self.raw(struct.pack("<bi", 4, value) if signed else struct.pack("<bI", -4, value))
        else:
            self.token(str(value))

    def float(self, value: builtins.float, double: bool = False) -> None:
        if self.binary:
            self.raw(struct.pack("<bd", 8, value) if double else struct.pack("<bf", 4, value))
        else:
            self.token(str(np.float64(value) if double else np.float32(value)))

    def ints(self, values: ArrayLike) -> None:
        array = np.asarray(values, "<i4")
        if self.binary:
            self.int(len(array))
            self.raw(array.tobytes())
        else:
            self.token("[", *array.tolist(), "]")
            self.newline()

    def vector(self, values: ArrayLike) -> None:
        array = _real(values)
        if self.binary:
            self._binary_array(array, "V")
        else:
            self.raw(" ".join([" [", *array.astype(str), "]\n"]).encode())

    def matrix(self, values: ArrayLike) -> None:
        array = _real(values)
        if not array.size:
            array = array.reshape(0, 0)  # Kaldi's only empty shape.
        if self.binary:
            self._binary_array(array, "M")
        else:
            rows = "".join("\n  " + " ".join(row) for row in array.astype(str).tolist())
            self.raw(f" [{rows} ]\n".encode())

    def _binary_array(self, array: Array, letter: str) -> None:
        self.token(("D" if array.dtype == np.float64 else "F") + letter)
        for size in array.shape:
            self.int(size)
        self.raw(array.ravel().view(np.uint8).data)


def _real(values: ArrayLike) -> Array:
    array = np.asarray(values)
    return array if array.dtype == np.float64 else array.astype("<f4", copy=False)


@contextmanager
def reading(name: Name) -> Iterator[Reader]:
    with open_input(name) as file:
        reader = Reader(file, shown(name))
        reader.begin()
        yield reader


@contextmanager
def writing(name: Name, binary: bool = True) -> Iterator[Writer]:
    with open_output(name) as file:
        writer = Writer(file, binary)
        writer.begin()
        yield writer


def read_matrix(name: Name) -> Array:
    with reading(name) as reader:
        return reader.matrix()


def write_matrix(name: Name, matrix: ArrayLike, binary: bool = True) -> None:
    with writing(name, binary) as writer:
        writer.matrix(matrix)
