"""The tab-separated tables in which experiments record their figures."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from dtk.core.errors import DtkError
from dtk.io.files import write_text
from dtk.io.text import numbered_lines

_FORMULA = re.compile(r'[=@"]|[-+](?![\d.]*$)')


def read_tsv(path: Path, texts: Sequence[str] = (), numbers: Sequence[str] = ()) -> list[dict]:
    """Each row by heading. The named columns must be there, and `numbers` become floats."""
    lines = ((number, line.split("\t")) for number, line in numbered_lines(path, verbatim=True))
    headings = next(lines, (0, []))[1]
    if missing := [name for name in (*texts, *numbers) if name not in headings]:
        raise DtkError(f"{path}: expected tab-separated headings that include {missing[0]!r}")
    rows: list[dict] = []
    for number, cells in lines:
        if len(cells) != len(headings):
            raise DtkError(f"{path}:{number}: {len(cells)} cells under {len(headings)} headings")
        rows.append(dict(zip(headings, cells)))
        for name in numbers:
            try:
                rows[-1][name] = float(rows[-1][name])
            except ValueError:
                raise DtkError(f"{path}:{number}: {rows[-1][name]!r} under {name} is not a number") from None
    return rows


def write_tsv(path: Path, rows: Iterable[Iterable[str | float]]) -> None:
    """The first row is the headings."""
    write_text(path, "".join("\t".join(map(_cell, row)) + "\n" for row in rows))


def _cell(value: str | float) -> str:
    """Text becomes one line, which no spreadsheet takes for a formula or a quotation."""
    if not isinstance(value, str):
        return f"{value:.7g}" if isinstance(value, float) else str(value)
    text = "".join(letter if letter.isprintable() else " " for letter in value)
    return f"'{text}" if _FORMULA.match(text) else text
