"""Tables of numbers in CSV, as people, programs and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.io.text import normalised

Row = tuple[int, list[str]]  # A line's number and its cells.
_NUMBER = re.compile(r"[-+\u2212]?([\d.,]*\d[\d.,]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")


@dataclass(frozen=True)
class Layout:
    """How to read a CSV file. A column is given by its heading, or by its number from 1."""

    key_column: Annotated[str, "The column that names each row's sequence; else a file is one sequence."] = ""
    columns: Annotated[str, "The feature columns, separated by commas; by default all the others."] = ""
    header: Annotated[bool | None, "Whether the first row holds headings; by default, if it is text."] = None
    decimal: Annotated[Literal["point", "comma"] | None, "The decimal mark, where it is ambiguous."] = None


@dataclass(frozen=True)
class Sheet:
    values: Array  # (rows, features)
    headings: list[str]  # Of the features; empty if the file has none.
    keys: list[str]  # Of the rows; empty without a key column.


def read_sheet(path: Path, layout: Layout = Layout()) -> Sheet:
    headings, rows = _split_header(path, _rows(path), layout)
    width = len(headings or rows[0][1])
    for number, cells in rows:
        if len(cells) != width:
            raise DtkError(f"{path}:{number}: {len(cells)} cells, where the first row has {width}")
    key = _column(path, layout.key_column, headings, width) if layout.key_column else None
    if layout.columns:
        chosen = [_column(path, name, headings, width) for name in layout.columns.split(",")]
    else:  # A first column with no heading is the row numbers that pandas and R add.
        chosen = [each for each in range(headings[:1] == [""], width) if each != key]
    if not chosen:
        raise DtkError(f"{path}: no column of features")
    keys = [] if key is None else [cells[key] for _, cells in rows]
    if "" in keys:
        raise DtkError(f"{path}:{rows[keys.index('')][0]}: the key is empty")
    if keys and keys[-1].casefold() in ("total", "grand total", "sum") and keys.count(keys[-1]) == 1:
        raise DtkError(f"{path}:{rows[-1][0]}: this looks like a row of totals; remove it, or rename its key")
    return Sheet(
        _numbers(path, rows, chosen, layout.decimal),
        [headings[each] for each in chosen] if headings else [],
        keys,
    )


def _rows(path: Path) -> list[Row]:
    """The rows that hold something, without the empty cells that spreadsheets pad them with."""
    try:
        lines = normalised(path.read_text("utf-8-sig")).split("\n")
    except UnicodeDecodeError:
        raise DtkError(f"{path}: not UTF-8 text; save the file as CSV UTF-8") from None
    lines = ["" if line.startswith("# ") else line for line in lines]  # Comments, as NumPy writes them.
    reader = csv.reader(lines, delimiter=_delimiter(lines), skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append((reader.line_num, cells))
    except csv.Error as error:
        raise DtkError(f"{path}:{reader.line_num}: {error}") from None
    margin = min((next(at for at, cell in enumerate(cells) if cell) for _, cells in rows), default=0)
    return [(number, cells[margin:]) for number, cells in rows]


def _delimiter(lines: list[str]) -> str:
    """The first mark that most lines hold outside quotes."""
    sample = [re.sub(r'"[^"]*"', "", line) for line in lines[:1000] if line.strip()]
    return next((mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)), " ")


def _split_header(path: Path, rows: list[Row], layout: Layout) -> tuple[list[str], list[Row]]:
    """Above the table, a row of one cell is a title."""
    if any(len(cells) > 1 for _, cells in rows):
        rows = list(dropwhile(lambda row: len(row[1]) == 1 and not _NUMBER.fullmatch(row[1][0]), rows))
    headings = rows[0][1] if rows and _is_header(f"{path}:{rows[0][0]}", rows[0][1], layout) else []
    if not (rows := rows[bool(headings) :]):
        raise DtkError(f"{path}: no rows of numbers")
    return headings, rows


def _is_header(place: str, cells: list[str], layout: Layout) -> bool:
    if layout.header is not None:
        return layout.header
    counting = [str(index) for index in range(len(cells))]  # The headings that pandas gives by default.
    if cells == ["", *counting[:-1]] or (layout.key_column and not layout.key_column.isdecimal()):
        return True
    if len(cells) > 1 and cells == counting:
        raise DtkError(f"{place}: 0, 1, ... may be headings or data: give --header=true or --header=false")
    return not any(map(_NUMBER.fullmatch, cells))


def _column(path: Path, name: str, headings: list[str], width: int) -> int:
    name = name.strip()
    matches = [at for at, heading in enumerate(headings) if heading.casefold() == name.casefold()]
    if len(matches) > 1:
        raise DtkError(f"{path}: {len(matches)} columns are headed {name!r}; give a number")
    if matches:
        return matches[0]
    if name.isdecimal() and 1 <= int(name) <= width:
        return int(name) - 1
    raise DtkError(f"{path}: no column {name!r} among {', '.join(headings) or f'1 to {width}'}")


def _numbers(path: Path, rows: list[Row], chosen: list[int], decimal: str | None) -> Array:
    cells = [row[column] for _, row in rows for column in chosen]

    def refusal(at: int, cause: str) -> DtkError:
        number, column = rows[at // len(chosen)][0], chosen[at % len(chosen)] + 1
        return DtkError(f"{path}:{number}: {cells[at]!r} in column {column} {cause}")

    commas = [at for at, cell in enumerate(cells) if "," in cell]
    if commas and not decimal and all(_GROUPED.fullmatch(cells[at]) for at in commas):
        raise refusal(commas[0], "is ambiguous: give --decimal=comma or --decimal=point")
    mark, grouping = ",." if decimal == "comma" or (commas and not decimal) else ".,"
    grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+([{mark}]\d*)?")
    values = np.empty(len(cells))
    for at, cell in enumerate(cells):
        if grouping in cell and not (decimal and grouped.fullmatch(cell)):
            raise refusal(at, "mixes decimal marks or groups its digits: give --decimal, or mend it")
        try:
            values[at] = float(cell.replace(grouping, "").replace(mark, ".").replace("\u2212", "-"))
        except ValueError:
            raise refusal(at, "is not a number; --key-column and --columns set text aside") from None
    if not (finite := np.isfinite(values)).all():
        raise refusal(int(finite.argmin()), "is not a finite number")
    return values.reshape(len(rows), len(chosen))
