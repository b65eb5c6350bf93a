"""Feature sequences from other programs: .npy, .npz and CSV files, and folders of them."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.io.spreadsheet import Layout, read_sheet
from dtk.io.text import normalised

_ARRAY_SUFFIXES = (".npy", ".npz")
_SUFFIXES = (*_ARRAY_SUFFIXES, ".csv", ".tsv")


def read_sequences(source: Path, layout: Layout = Layout()) -> Iterator[tuple[str, Array]]:
    """Keys with float32 (frames, dim) matrices, all of one dimension."""
    origins: dict[str, Path] = {}
    first: dict[str, tuple[object, Path]] = {}

    def check_same(what: str, value: object, path: Path) -> None:
        expected, origin = first.setdefault(what, (value, path))
        if value != expected:
            raise DtkError(f"{path}: {key} has {what} {value}, but {origin} began with {expected}")

    for path, stem in _files(source):
        is_array = path.suffix.lower() in _ARRAY_SUFFIXES
        headings, entries = ([], _arrays(path, stem)) if is_array else _sheet(path, stem, layout)
        for name, values in entries:
            key = "_".join(normalised(name).split())
            if key in origins:
                raise DtkError(f"{path}: the key {key} is also in {origins[key]}")
            origins[key] = path
            feats = _as_features(values, f"{path}: {key}")
            check_same("dimension", feats.shape[1], path)
            if headings:
                check_same("columns", ", ".join(headings).casefold(), path)
            yield key, feats


def _files(source: Path) -> list[tuple[Path, str]]:
    """Each file with its default key: its path below the folder, with `-` for `/` and no suffix."""
    if not source.is_dir():
        return [(source, source.stem)]
    found = [path.relative_to(source) for path in source.rglob("*") if path.suffix.lower() in _SUFFIXES]
    visible = [path for path in found if not any(part.startswith((".", "~$")) for part in path.parts)]
    if not visible:
        raise DtkError(f"{source}: no {', '.join(_SUFFIXES)} files")
    keyed = [(source / path, "-".join(path.with_suffix("").parts)) for path in visible]
    return sorted(keyed, key=lambda entry: entry[1])


def _sheet(path: Path, stem: str, layout: Layout) -> tuple[list[str], Iterator[tuple[str, Array]]]:
    sheet = read_sheet(path, layout)
    rows = defaultdict(list)
    for row, key in enumerate(sheet.keys or [stem] * len(sheet.values)):
        rows[key].append(row)
    return sheet.headings, ((key, sheet.values[rows[key]]) for key in sorted(rows))


def _arrays(path: Path, stem: str) -> Iterator[tuple[str, Array]]:
    """A three-dimensional array is a stack of sequences, which are numbered from 0."""
    for name, values in _stored_arrays(path, stem):
        if values.ndim == 3 and values.size:
            digits = len(str(len(values) - 1))
            yield from ((f"{name}-{index:0{digits}}", each) for index, each in enumerate(values))
        else:
            yield name, values


def _stored_arrays(path: Path, stem: str) -> Iterator[tuple[str, Array]]:
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(stored, np.ndarray):
            yield stem, stored
            return
        with stored:
            for name in sorted(stored.files):
                yield stem if stored.files == ["arr_0"] else name, np.asarray(stored[name])
    except FileNotFoundError:
        raise DtkError(f"{path}: no such file") from None
    except (
        *(ValueError, TypeError, EOFError, OSError, MemoryError, SyntaxError, TokenError, RuntimeError),
        *(zipfile.BadZipFile, zlib.error),
    ):
        cause = "it is damaged or of another format, or it holds Python objects"
        raise DtkError(f"{path}: not readable as NumPy arrays of numbers: {cause}") from None


def _as_features(values: Array, place: str) -> Array:
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or not values.size:
        raise DtkError(f"{place} is {values.dtype} of shape {values.shape}, not (frames, dim) real numbers")
    with np.errstate(over="ignore", invalid="ignore"):
        feats = np.array(values, np.float32, order="C").reshape(len(values), -1)
    if not (finite := np.isfinite(feats).all(axis=1)).all():
        raise DtkError(f"{place}: frame {finite.argmin()} is not finite in single precision")
    return feats
