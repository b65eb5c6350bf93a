"""Script files: tables that say where each key's value is."""

import re
import threading
import zlib
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any, Generic

import numpy as np

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.io.archives import archive_reader, read_value, skip_value
from dtk.io.codecs import Codec, Value
from dtk.io.files import Name, file_behind, open_input, shown, split_offset
from dtk.io.sharding import Groups, keys_of_shard, or_average
from dtk.io.stream import Reader
from dtk.io.text import read_script

_RANGE = re.compile(r"(.+)\[([-0-9:, ]*:[-0-9:, ]*)\]")
_BOUNDS = re.compile(r"([0-9]{1,10}):([0-9]{1,10})")
_READ_ERRORS = (OSError, EOFError, ValueError, zlib.error)
_OPEN_ARCHIVES = 32
_SAMPLES_PER_SHARD = 500  # These balance shards to a few per cent.
_ROW_SLACK = 3  # As in Kaldi: ranges made from segment times may overshoot the last frame a little.


def split_range(location: str) -> tuple[str, str]:
    """`a.ark:7[2:6]` as `a.ark:7` and `2:6`."""
    match = _RANGE.fullmatch(location)
    return (match[1], match[2]) if match else (location, "")


class Script(Generic[Value]):
    """Random access to the values that a script file names. Threads may share it."""

    def __init__(self, name: str, codec: Codec[Value], places: Mapping[str, str] | None = None) -> None:
        """`places` is the file's content, if that has been read already."""
        self.places = read_script(name) if places is None else places
        self._name = shown(name)
        self._codec = codec
        self._lock = threading.Lock()
        self._archives: dict[Name, tuple[Reader, ExitStack]] = {}

    def close(self) -> None:
        while self._archives:
            self._archives.popitem()[1][1].close()

    def load(self, key: str) -> Value:
        location, ranges = split_range(self.places[key])
        try:
            value = self._read(location)
            return _select(value, ranges) if ranges else value
        except DtkError as error:
            raise type(error)(f"{self._name}: entry {key}: {error}") from None

    def sizes(self, step: int = 1) -> dict[str, float]:
        """Each value's size in bytes, of which each run of `step` is taken to be like its first.

        Commands are not run to find out: they count as average.
        """
        keys = list(self.places)
        measured = {key: size for key in keys[::step] if (size := self._size(key)) is not None}
        sizes = list(or_average(measured, keys[::step]).values())
        return {key: sizes[index // step] for index, key in enumerate(keys)}

    def keys_of(self, shard: Shard, groups: Groups | None = None) -> list[str]:
        """Every job finds the division for itself, so of a long script it measures only a sample."""
        if shard.count == 1:
            return list(self.places)
        step = max(1, len(self.places) // (_SAMPLES_PER_SHARD * shard.count))
        return keys_of_shard(self.sizes(step), shard, groups)

    def _size(self, key: str) -> int | None:
        location, ranges = split_range(self.places[key])
        path, offset = split_offset(location)
        # The shard that gets a bad entry reports it.
        with suppress(DtkError, *_READ_ERRORS):
            if (file := file_behind(location)) is None:
                return None
            if ranges:
                return np.asarray(self.load(key)).nbytes
            if offset is None:
                return file.stat().st_size
            with self._lock:
                return skip_value(self._reader_at(path, offset), self._codec)
        return None

    def _read(self, location: str) -> Value:
        path, offset = split_offset(location)
        if offset is None:
            with open_input(location) as file:
                return read_value(Reader(file, location), self._codec)
        with self._lock:
            try:
                return read_value(self._reader_at(path, offset), self._codec)
            except _READ_ERRORS as error:
                raise DtkError(f"{location}: {error}") from None

    def _reader_at(self, path: Name, offset: int) -> Reader:
        if path not in self._archives:
            if len(self._archives) == _OPEN_ARCHIVES:
                self._archives.pop(next(iter(self._archives)))[1].close()
            stack = ExitStack()
            self._archives[path] = archive_reader(stack.enter_context(open_input(path)), str(path)), stack
        reader = self._archives[path][0]
        reader.seek(offset)
        return reader


def _select(value: Any, ranges: str) -> Any:
    """Apply a range such as `2:6`, `2:6,0:12` or `:,0:12`. Both ends are included."""
    parts = ranges.replace(" ", "").split(",")
    if not isinstance(value, np.ndarray) or len(parts) > value.ndim:
        raise DtkError(f"the range [{ranges}] does not fit this kind of value")
    slices = []
    for part, size, slack in zip(parts, value.shape, (_ROW_SLACK, 0)):
        if part in ("", ":"):
            slices.append(slice(None))
            continue
        bounds = _BOUNDS.fullmatch(part)
        first, last = map(int, bounds.groups()) if bounds else (size, size)
        if not (first < size and first <= last < size + slack):
            raise DtkError(f"the range [{ranges}] is outside a value of {' by '.join(map(str, value.shape))}")
        slices.append(slice(first, last + 1))
    return value[tuple(slices)].copy()
