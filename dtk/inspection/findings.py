"""What an experiment's folder holds so far. Any part may be missing."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from dtk.core.errors import DtkError
from dtk.io.files import read_json
from dtk.io.tsv import read_tsv
from dtk.scoring.errors import Comparison
from dtk.scoring.results import RESULTS, TRANSCRIPTS, read_comparison, read_folders

log = logging.getLogger(__name__)
Found = TypeVar("Found")
TUNING = "tuning"


@dataclass(frozen=True)
class Result:
    """Rows that repeat one folder share their `comparison`. A row with no transcripts has none."""

    name: str
    errors: int
    total: int
    comparison: Comparison | None = None
    score: dict[str, Any] = field(default_factory=dict)  # score.json
    swept: bool = False  # whether its LM weight and penalty are the best of several on these very data

    @property
    def percent(self) -> float:
        return 100 * self.errors / max(self.total, 1)


@dataclass(frozen=True)
class Training:
    tuning: bool  # whether this is the run that left speakers out
    objectives: list[tuple[float, float]]  # by iteration
    held_out: list[tuple[float, float]]  # percentages, by iteration
    selection: dict[str, Any]  # selection.json


class Findings:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise DtkError(f"{folder}: not a folder")
        self.folder = folder
        self.faults: list[str] = []  # of the files that are left out
        self._comparison = cache(read_comparison)
        self.results = self._results()
        self.held_out = self._worst_first(self._decoded("*/held", f"{TUNING}/*/held"))
        self.trainings: dict[str, list[Training]] = {}
        paths = [*sorted(folder.glob(f"{TUNING}/*/iterations.tsv")), *sorted(folder.glob("*/iterations.tsv"))]
        for name, training in self._each(self._training, zip(paths)):
            self.trainings.setdefault(name, []).append(training)
        self.times = dict(self._each(self._times, zip(sorted(folder.rglob("times.tsv")))))
        if not (self.results or self.held_out or self.trainings or self.times):
            cause = f"{folder}: not an experiment, as it has no {RESULTS}, iterations.tsv or times.tsv"
            raise DtkError(self.faults[0] if self.faults else cause)
        for fault in self.faults:
            log.warning("left out %s", fault)

    def _each(self, read: Callable[..., Found], calls: Iterable[tuple[Any, ...]]) -> list[Found]:
        found = []
        for arguments in calls:
            try:
                found.append(read(*arguments))
            except DtkError as fault:
                self.faults.append(str(fault))
        return found

    def _results(self) -> list[Result]:
        """The table's rows, then the systems that have been scored since it was written."""
        folders = self._decoded("*", "*/test")
        for listed in self._each(read_folders, [(self.folder,)]):
            folders |= {name: folder for name, folder in listed.items() if _has_transcripts(folder)}
        scored = {result.name: result for result in self._worst_first(folders)}
        tables = self._each(_tabled, zip(self.folder.glob(RESULTS)))
        return list(({result.name: result for table in tables for result in table} | scored).values())

    def _worst_first(self, folders: dict[str, Path]) -> list[Result]:
        """With no table to follow, this puts the likeliest baseline at the top."""
        return sorted(self._each(self._scored, folders.items()), key=lambda result: -result.percent)

    def _decoded(self, *patterns: str) -> dict[str, Path]:
        """The folders with transcripts, each named by what the pattern's * stands for."""
        return {
            folder.relative_to(self.folder).parts[pattern.split("/").index("*")]: folder
            for pattern in patterns
            for folder in sorted(filter(_has_transcripts, self.folder.glob(pattern)))
        }

    def _scored(self, name: str, folder: Path) -> Result:
        comparison = self._comparison(folder.resolve())
        if not (overall := comparison.overall).total:
            raise DtkError(f"{folder / TRANSCRIPTS[0]}: there is nothing to score")
        swept = any(len(read_tsv(path)) > 1 for path in folder.glob("sweep.tsv"))
        return Result(name, overall.errors, overall.total, comparison, _record(folder / "score.json"), swept)

    def _training(self, path: Path) -> tuple[str, Training]:
        def curve(column: str) -> list[tuple[float, float]]:
            return [(row["iteration"], row[column]) for row in read_tsv(path, numbers=("iteration", column))]

        held_out = curve("percent") if any("percent" in row for row in read_tsv(path)) else []
        tuning = bool(held_out) or path.parents[1] != self.folder
        selection = _record(path.with_name("selection.json"))
        return path.parent.name, Training(tuning, curve("objective"), held_out, selection)

    def _times(self, path: Path) -> tuple[str, list[dict[str, Any]]]:
        return str(path.parent.relative_to(self.folder)), read_tsv(path, ("stage",), ("wall", "cpu"))


def _has_transcripts(folder: Path) -> bool:
    return all((folder / name).is_file() for name in TRANSCRIPTS)


def _tabled(path: Path) -> list[Result]:
    rows = read_tsv(path, ("system",), ("errors", "total"))
    for row in rows:
        if not all(0 <= row[name] < 1e15 and row[name].is_integer() for name in ("errors", "total")):
            raise DtkError(f"{path}: the errors and total of {row['system']} must be counts")
    return [Result(row["system"], int(row["errors"]), int(row["total"])) for row in rows]


def _record(path: Path) -> dict[str, Any]:
    record = read_json(path) if path.exists() else {}
    if not isinstance(record, dict):
        raise DtkError(f"{path}: expected a JSON object")
    return record
