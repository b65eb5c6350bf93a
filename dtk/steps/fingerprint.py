"""A digest of everything that decides a call's result: the function, its options and its input files."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from dtk.core.errors import DtkError
from dtk.core.options import keyword_defaults
from dtk.io.files import split_offset
from dtk.io.scripts import split_range
from dtk.io.specifiers import Specifier, is_specifier
from dtk.io.text import read_script
from dtk.stages.utterances import Job
from dtk.steps.cluster import Cluster
from dtk.steps.journal import BOOKKEEPING, JOURNAL, Stamp, stamp_of

# An input within these limits is known by its bytes, so rewriting it unchanged redoes nothing.
# A larger one is known by its files' sizes and times.
_MAX_HASHED_BYTES = 32 << 20
_MAX_HASHED_FILES = 200


def fingerprint(function: Callable[..., Any], arguments: Sequence[object], options: Mapping[str, Any]) -> str:
    """The last argument is the output, so only its name counts."""
    *inputs, output = arguments
    settings = sorted((keyword_defaults(function) | dict(options)).items())
    call = [function.__module__, function.__qualname__, _described(inputs), str(output), _described(settings)]
    return hashlib.sha256(repr(call).encode()).hexdigest()


def _described(value: Any) -> Any:
    if isinstance(value, Cluster):
        return None  # Neither the place nor the number of jobs changes a result.
    if isinstance(value, Job):
        return str(value.shard), value.max_skipped
    if isinstance(value, str | Path):
        return str(value), _contents(str(value))
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if is_dataclass(value):
        return [(field.name, _described(getattr(value, field.name))) for field in fields(value)]
    if value is None or isinstance(value, int | float):
        return value
    raise TypeError(f"a memoised call cannot take a {type(value).__name__}")


def _contents(name: str) -> list[object]:
    stamps = {path: stamp for path in _files_behind(name) if (stamp := stamp_of(path))}
    if len(stamps) > _MAX_HASHED_FILES or sum(size for size, *_ in stamps.values()) > _MAX_HASHED_BYTES:
        return [(path, stamp[:2]) for path, stamp in stamps.items()]
    return [(path, _digest(path, stamp)) for path, stamp in stamps.items()]


@lru_cache(maxsize=4096)
def _digest(path: str, stamp: Stamp) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files_behind(name: str) -> Iterator[str]:
    """The files that an argument may lead to. Most strings lead to none."""
    if os.path.isdir(name):
        for path in _folder_files(name):
            yield from _files_behind(path)
    elif stamp := stamp_of(name):
        yield name
        if name.endswith(".scp"):
            yield from _listed_files(name, stamp)
    elif is_specifier(name):
        specifier = Specifier.parse_input(name)
        if specifier.script and (stamp := stamp_of(specifier.script)):
            yield specifier.script
            yield from _listed_files(specifier.script, stamp)
        else:
            yield from _located_files(specifier.archive or specifier.script or "")
    else:
        yield from _located_files(name)


def _located_files(location: str) -> list[str]:
    """The file of an extended filename. Any word of a command may be a file."""
    if location.rstrip().endswith("|"):
        return [quoted or word for quoted, word in re.findall(r"""'([^']*)'|([^\s:|'"<]+)""", location)]
    return [str(split_offset(split_range(location)[0])[0])]


@lru_cache(maxsize=16)
def _listed_files(script: str, stamp: Stamp) -> list[str]:
    try:
        locations = read_script(Path(script)).values()
    except DtkError:
        return []  # The stage will say what is wrong with it, if it reads it at all.
    return list(dict.fromkeys(path for location in locations for path in _located_files(location)))


def _folder_files(folder: str) -> Iterator[str]:
    """Without hidden files, nor an experiment's logs and scratch files. Links are followed, once each."""
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(parent))
        ignored = BOOKKEEPING if JOURNAL in files else ()
        inner, own = (
            sorted(n for n in names if n[0] != "." and n not in ignored) for names in (folders, files)
        )
        folders[:] = [name for name in inner if os.path.realpath(os.path.join(parent, name)) not in visited]
        yield from (os.path.join(parent, name) for name in own)
