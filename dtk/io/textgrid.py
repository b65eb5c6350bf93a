"""Praat's TextGrids, in the long or the short text form."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dtk.core.errors import DtkError
from dtk.io.files import write_text
from dtk.io.text import normalised

# Both forms are the same run of quoted texts and free-standing numbers; all else is comment.
_VALUE = re.compile(r'"([^"]*(?:""[^"]*)*)"|(?<![^\s=])([-+]?[\d.][\d.,eE+-]*)(?!\S)|![^\n]*')


class Interval(NamedTuple):
    start: float  # seconds
    end: float
    label: str


def read_textgrid(path: Path) -> list[tuple[str, list[Interval]]]:
    """Each interval tier's name and labelled intervals."""
    values, tiers = _Values(path), []
    if not values.text().startswith("ooTextFile") or values.text() != "TextGrid":
        raise DtkError(f"{path}: not a TextGrid")
    values.span()
    for _ in range(values.count()):
        kind, name, _ = values.text(), values.text(), values.span()
        if kind == "IntervalTier":
            intervals = [Interval(*values.span(), values.text()) for _ in range(values.count())]
            tiers.append((name, [each for each in intervals if each.label]))
        else:
            for _ in range(values.count()):
                values.number(), values.text()
    return tiers


def write_textgrid(path: Path, duration: float, tiers: Mapping[str, Sequence[Interval]]) -> None:
    """Each tier's intervals are in order, and the gaps between them become empty intervals."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    span = {"xmin": 0, "xmax": duration}
    listed = [
        {"class": "IntervalTier", "name": name, "entries": list(intervals) or [(0, duration, "")], **span}
        for name, intervals in tiers.items()
    ]
    write_text(path, getTextgridAsStr({"tiers": listed, **span}, "long_textgrid", includeBlankSpaces=True))


class _Values:
    def __init__(self, path: Path) -> None:
        self._path, self._position, raw = path, 0, path.read_bytes()
        try:  # Praat itself saves UTF-16 once a label is not ASCII.
            wide = raw.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
            self._content = normalised(raw.decode("utf-16" if wide else "utf-8"))
        except UnicodeError:
            raise DtkError(f"{path}: not UTF-8 or UTF-16 text; in Praat, use Save as text file") from None
        self._matches: Iterator[re.Match[str]] = (m for m in _VALUE.finditer(self._content) if m.lastindex)

    def text(self) -> str:
        return self._next(1, "a quoted text").replace('""', '"').strip()

    def number(self) -> float:
        try:
            if abs(value := float(text := self._next(2, "a number"))) < 1e9:
                return value
        except ValueError:
            pass
        raise self._error(f"expected a number such as 1.25, found {text}")

    def count(self) -> int:
        return int(self.number())

    def span(self) -> tuple[float, float]:
        start, end = self.number(), self.number()
        if end < start:
            raise self._error(f"an interval cannot run from {start:g} to {end:g}")
        return start, end

    def _next(self, group: int, wanted: str) -> str:
        if not (match := next(self._matches, None)):
            raise DtkError(f"{self._path}: not a whole TextGrid: it ends where {wanted} should be")
        self._position = match.start()
        if match.lastindex != group:
            raise self._error(f"expected {wanted}, found {match[0][:40]!r}")
        return match[group]

    def _error(self, cause: str) -> DtkError:
        line = self._content.count("\n", 0, self._position) + 1
        return DtkError(f"{self._path}:{line}: {cause}")
