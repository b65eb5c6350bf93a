"""Archives: files of keys, each followed by its value."""

import logging
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, Generic

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.io.codecs import Codec, Value
from dtk.io.files import Name, is_random_access, open_input, shown
from dtk.io.limits import MAX_TOKEN_BYTES
from dtk.io.sharding import Dealer, Groups, keys_of_shard
from dtk.io.stream import SPACE, WORD, Reader
from dtk.io.text import normalised

log = logging.getLogger(__name__)


def read_value(reader: Reader, codec: Codec[Value]) -> Value:
    reader.begin()
    return codec.read(reader)


def skip_value(reader: Reader, codec: Codec[Any]) -> int:
    """Pass over a value, and return its size in bytes."""
    start = reader.tell()
    reader.begin()
    (codec.skip or codec.read)(reader)
    return reader.tell() - start


def archive_reader(file: BinaryIO, name: str) -> Reader:
    reader = Reader(file, name)
    reader.in_archive = True
    return reader


def read_archive(
    name: Name, codec: Codec[Value], shard: Shard, groups: Groups | None, permissive: bool
) -> Iterator[tuple[str, Value]]:
    source = ExitStack()
    file = source.enter_context(open_input(name))  # Even a permissive table must exist.
    with _ending_at_damage(permissive), source:
        reader = archive_reader(file, shown(name))
        if shard.count > 1 and is_random_access(file):
            archive = IndexedArchive(reader, codec, permissive)
            for key in keys_of_shard(archive.sizes, shard, groups):
                yield key, archive.load(key)
            return
        dealer = Dealer(shard.count, groups)
        for key in _keys(reader):
            index, start = dealer.shard_of(key), reader.tell()
            if index == shard.index:
                yield key, read_value(reader, codec)
            else:
                skip_value(reader, codec)
            dealer.charge(index, reader.tell() - start)


class IndexedArchive(Generic[Value]):
    """Random access to an archive, in any order. Only keys and offsets are kept in memory."""

    def __init__(self, reader: Reader, codec: Codec[Value], permissive: bool) -> None:
        self._reader = reader
        self._codec = codec
        self._lock = threading.Lock()
        self.places: dict[str, int] = {}
        self.sizes: dict[str, int] = {}
        with _ending_at_damage(permissive):
            for key in _keys(reader):
                self.places[key], self.sizes[key] = reader.tell(), skip_value(reader, codec)

    def load(self, key: str) -> Value:
        with self._lock:
            self._reader.key = key
            self._reader.seek(self.places[key])
            return read_value(self._reader, self._codec)


@contextmanager
def open_archive(name: str, codec: Codec[Value], permissive: bool) -> Iterator[IndexedArchive[Value]]:
    """A stream or gzip file is first copied to a nameless temporary file, so that memory stays flat."""
    with ExitStack() as stack:
        source = stack.enter_context(ExitStack())
        file = source.enter_context(open_input(name))
        if not is_random_access(file):
            stream, file = file, stack.enter_context(tempfile.TemporaryFile())
            with _ending_at_damage(permissive), source:
                _spool(stream, file)
            file.seek(0)
        yield IndexedArchive(archive_reader(file, shown(name)), codec, permissive)


def _spool(stream: Any, file: BinaryIO) -> None:
    while piece := stream.read1(1 << 18):
        try:
            file.write(piece)
            file.flush()
        except OSError as error:
            raise DtkError(
                f"{tempfile.gettempdir()}: {error.strerror}; set TMPDIR to another folder"
            ) from None


def _keys(reader: Reader) -> Iterator[str]:
    """Yield each key with the reader at its value, which the caller must consume."""
    seen = set()
    while True:
        reader.take_matching(SPACE)
        previous, reader.key = reader.key, None
        if not (word := reader.take_matching(WORD, MAX_TOKEN_BYTES)):
            return
        key = normalised(word.decode(errors="surrogateescape").removeprefix("\ufeff"))
        if not key:
            continue
        if not key.isprintable() and any(letter < " " or "\udc80" <= letter <= "\udcff" for letter in key):
            place = f"after entry {previous}" if previous else "at the start"
            raise reader.error(
                f"expected a key {place}, found {word[:20]!r}: this is not an archive, or damaged"
            )
        reader.key = key
        if key in seen:
            raise reader.error("duplicate key")
        seen.add(key)
        separator = reader.peek(1)
        if separator not in (b"\n", b"\r"):
            reader.take(1)
            if not reader.peek(1):
                reader.take(1)  # Even an empty value has a line end, so this reports the cut.
        yield key


@contextmanager
def _ending_at_damage(permissive: bool) -> Iterator[None]:
    try:
        yield
    except DtkError as error:
        if not permissive:
            raise
        log.warning("ignoring the rest of the archive: %s", error)
