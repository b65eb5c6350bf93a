"""Reads bytes with any amount of look-ahead, from files and pipes alike."""

import re
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.io.limits import MAX_OBJECT_BYTES

_SMALLEST_READ, _LARGEST_READ = 1 << 9, 1 << 18
_LARGEST_PIECE = 1 << 24  # Memory grows only as data arrives, whatever size a header claims.
_LINE = re.compile(rb"[^\n]*")


class Buffer:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name = name
        self.key: str | None = None  # of the table entry that is being read
        self._file: Any = file
        self._seekable = file.seekable()
        self._data = b""
        self._origin = file.tell() if self._seekable else 0  # where `_data` starts in the file
        self._position = 0
        self._read_size = _SMALLEST_READ

    def error(self, message: str) -> DtkError:
        """An error to raise, which names the file and the entry."""
        entry = "" if self.key is None else f"entry {self.key}: "
        return DtkError(f"{self.name}: {entry}{message}")

    def tell(self) -> int:
        return self._origin + self._position

    def seek(self, offset: int) -> None:
        if 0 <= offset - self._origin <= len(self._data):
            self._position = offset - self._origin
        else:
            if not 0 < offset - self.tell() < _SMALLEST_READ:  # Passing over a key is still reading on.
                self._read_size = _SMALLEST_READ
            self._file.seek(offset)
            self._data, self._origin, self._position = b"", offset, 0

    def peek(self, size: int) -> bytes:
        """The next bytes, or fewer at the end of the file, without consuming them."""
        self._fill(size)
        return self._data[self._position : self._position + size]

    def take(self, size: int) -> bytes:
        start = self._advance(size)
        return self._data[start : self._position]

    def array(self, dtype: DTypeLike, count: int) -> Array:
        start = self._advance(count * np.dtype(dtype).itemsize)
        return np.frombuffer(bytearray(memoryview(self._data)[start : self._position]), dtype)

    def skip(self, size: int) -> None:
        if self._seekable and 0 < size <= MAX_OBJECT_BYTES:
            self.seek(self.tell() + size - 1)
            size = 1  # Reading the last byte shows that it is there.
        self._advance(size)

    def rest(self) -> bytes:
        """Everything up to the end of the file."""
        return self.take(self._fill(MAX_OBJECT_BYTES + 1))

    def take_matching(self, pattern: re.Pattern[bytes], limit: int = MAX_OBJECT_BYTES) -> bytes:
        """The run of bytes that a pattern such as `[^x]*` matches."""
        while True:
            match = pattern.match(self._data, self._position)
            size = match.end() - self._position if match else 0
            if size > limit:
                raise self.error(f"a field is longer than the limit of {limit:,} bytes")
            # Wait for no more than a pipe's next byte, unless rescanning the run would be slow.
            wanted = size + 1 if size < _LARGEST_READ else 2 * size
            if self._position + size < len(self._data) or self._fill(wanted) == size:
                return self.take(size)

    def line(self) -> bytes:
        """The rest of the line, without its end."""
        line = self.take_matching(_LINE)
        self.take(min(1, self._fill(1)))
        return line

    def measure(self, size_of: Callable[[memoryview], int]) -> int:
        """The size of an object that must be walked through, which is then in the buffer.

        `size_of` sees what has been read so far. If that is too little, it returns any larger lower bound.
        """
        while True:
            available = len(self._data) - self._position
            size = size_of(memoryview(self._data)[self._position :])
            self._check_size(size)
            if size <= available:
                return size
            if self._fill(max(size, 2 * available)) < size:
                raise self._cut_short()

    def _advance(self, size: int) -> int:
        """Consume bytes, and return where they start in `_data`."""
        if not 0 <= size <= len(self._data) - self._position:
            self._check_size(size)
            if self._fill(size) < size:
                raise self._cut_short()
        self._position += size
        return self._position - size

    def _check_size(self, size: int) -> None:
        if size < 0:
            raise self.error("damaged data: a size is negative")
        if size > MAX_OBJECT_BYTES:
            raise self.error(f"an object of {size:,} bytes is damaged or past the limit of 2 GiB")

    def _cut_short(self) -> DtkError:
        return self.error("the data ends too early: it is cut short or damaged")

    def _fill(self, size: int) -> int:
        """Try to have this many unread bytes at hand, and return how many there are."""
        available = len(self._data) - self._position
        if available >= size:
            return available
        pieces = [memoryview(self._data)[self._position :]] if available else []
        while available < size:
            piece = self._file.read1(min(max(size - available, self._read_size), _LARGEST_PIECE))
            if not piece:
                break
            pieces.append(piece)
            available += len(piece)
        self._read_size = min(4 * self._read_size, _LARGEST_READ)
        self._origin += self._position
        self._data, self._position = b"".join(pieces), 0
        return available
