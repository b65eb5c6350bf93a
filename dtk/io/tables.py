"""Kaldi's tables, named by rspecifiers and wspecifiers."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Generic

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.shard import Shard
from dtk.io.archives import IndexedArchive, open_archive, read_archive
from dtk.io.codecs import Codec, Value
from dtk.io.files import file_behind, is_special, open_output
from dtk.io.scripts import Script
from dtk.io.sharding import Groups
from dtk.io.specifiers import Specifier
from dtk.io.stream import Writer
from dtk.io.text import check_key, read_script

log = logging.getLogger(__name__)


class Lookup(Generic[Value]):
    """A table's values by key, in any order. Threads may share it."""

    def __init__(
        self, rspecifier: str, source: IndexedArchive[Value] | Script[Value], permissive: bool
    ) -> None:
        self._rspecifier = rspecifier
        self._source = source
        self._permissive = permissive

    def __contains__(self, key: str) -> bool:
        return key in self._source.places

    def __iter__(self) -> Iterator[str]:
        return iter(self._source.places)

    def get(self, key: str) -> Value | None:
        try:
            return self._source.load(key) if key in self else None
        except DtkError as error:
            if not self._permissive:
                raise
            log.warning("ignoring %s", error)
            return None

    def require(self, key: str) -> Value:
        if (value := self.get(key)) is None:
            raise UnusableUtterance(f"no entry for {key} in {self._rspecifier}")
        return value


def read_table(
    rspecifier: str, codec: Codec[Value], shard: Shard = Shard(), *, groups: Groups | None = None
) -> Iterator[tuple[str, Value]]:
    """The shard's entries, in the table's order. Keys with the same value in `groups` share a shard."""
    specifier = Specifier.parse_input(rspecifier)
    if specifier.archive is not None:
        yield from read_archive(specifier.archive, codec, shard, groups, specifier.permissive)
        return
    with closing(Script(str(specifier.script), codec)) as script:
        table = Lookup(rspecifier, script, specifier.permissive)
        for key in script.keys_of(shard, groups):
            if (value := table.get(key)) is not None:
                yield key, value


@contextmanager
def lookup_table(rspecifier: str, codec: Codec[Value]) -> Iterator[Lookup[Value]]:
    specifier = Specifier.parse_input(rspecifier)
    if specifier.archive is not None:
        with open_archive(specifier.archive, codec, specifier.permissive) as archive:
            yield Lookup(rspecifier, archive, specifier.permissive)
    else:
        with closing(Script(str(specifier.script), codec)) as script:
            yield Lookup(rspecifier, script, specifier.permissive)


def write_table(wspecifier: str, codec: Codec[Value], entries: Iterable[tuple[str, Value]]) -> None:
    """Write the entries. No file appears unless they all arrive."""
    with table_writer(wspecifier, codec) as write:
        for key, value in entries:
            write(key, value)


@contextmanager
def table_writer(wspecifier: str, codec: Codec[Value]) -> Iterator[Callable[[str, Value], None]]:
    """A function that writes an entry, for stages with several outputs."""
    specifier = Specifier.parse(wspecifier)
    seen = set()
    with (_scattering if specifier.archive is None else _archiving)(specifier) as entry:

        def write(key: str, value: Value) -> None:
            check_key(key, wspecifier)
            if key in seen:
                raise DtkError(f"{wspecifier}: duplicate key {key}")
            seen.add(key)

            def encode(writer: Writer) -> None:
                if codec.marked:
                    writer.begin()
                codec.write(writer, value)

            entry(key, encode)

        yield write


def write_columns(rows: Iterable[tuple[str, Sequence[Any]]], *tables: tuple[str, Codec[Any]]) -> None:
    """Write each key's values to their own (wspecifier, codec); an empty wspecifier drops its column."""
    with ExitStack() as stack:
        writers = {
            column: stack.enter_context(table_writer(*table))
            for column, table in enumerate(tables)
            if table[0]
        }
        for key, values in rows:
            for column, write in writers.items():
                write(key, values[column])


def table_files(specifier: str) -> list[Path]:
    """The files that a specifier itself names, the archive first. Pipes and standard streams name none."""
    parsed = Specifier.parse(specifier)
    paths = (file_behind(name) for name in (parsed.archive, parsed.script) if name is not None)
    return [path for path in paths if path and not is_special(path)]


_Encode = Callable[[Writer], None]


@contextmanager
def _archiving(specifier: Specifier) -> Iterator[Callable[[str, _Encode], None]]:
    """Entries go to an archive, and their offsets to the script file if there is one."""
    name, script_name = str(specifier.archive), specifier.script
    if script_name is not None and (file_behind(name) is None or name.endswith(".gz") or "\n" in name):
        raise DtkError(f"{name}: a script file can only point into a plain archive file")
    with ExitStack() as stack:
        script = None if script_name is None else stack.enter_context(open_output(script_name))
        file = stack.enter_context(open_output(name))
        writer = Writer(file, specifier.binary)

        def entry(key: str, encode: _Encode) -> None:
            writer.token(key)
            if script:
                script.write(f"{key} {name}:{writer.size}\n".encode(errors="surrogateescape"))
            encode(writer)
            if specifier.flush:
                file.flush()

        yield entry
        if script:
            script.flush()
            file.flush()
            # The archive is replaced first. A kill just then must not leave old offsets into new data.
            if (old := file_behind(str(script_name))) and not is_special(old):
                old.resolve().unlink(missing_ok=True)


@contextmanager
def _scattering(specifier: Specifier) -> Iterator[Callable[[str, _Encode], None]]:
    """Each entry goes to the file that an existing script file names for it."""
    places = read_script(str(specifier.script))

    def entry(key: str, encode: _Encode) -> None:
        if key in places:
            with open_output(places[key]) as file:
                encode(Writer(file, specifier.binary))
        elif not specifier.permissive:
            raise DtkError(f"{specifier.script}: no file is named for {key}")

    yield entry
