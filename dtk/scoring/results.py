"""An experiment's table of results, and the transcripts and weights behind each row."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from dtk.core.errors import DtkError
from dtk.io.files import read_json
from dtk.io.text import read_keyed
from dtk.io.tsv import read_tsv, write_tsv
from dtk.scoring.errors import Comparison, compare

RESULTS, SYSTEMS = "results.tsv", "systems.tsv"
TRANSCRIPTS = ("ref.txt", "hyp.txt")


def read_comparison(folder: Path) -> Comparison:
    texts = (read_keyed(folder / name) for name in TRANSCRIPTS)
    return compare(*({key: line.split() for key, line in text.items()} for text in texts))


def read_weights(path: Path) -> tuple[float, float]:
    """The LM weight and the word insertion penalty in a score.json or a recogniser.json."""
    record = read_json(path)
    with suppress(KeyError, TypeError, ValueError):
        if (weight := float(record["lm_weight"])) > 0:
            return weight, float(record["penalty"])
    raise DtkError(f"{path}: expected a positive lm_weight and a penalty")


def parent_of(system: str) -> str:
    """tri_mmi comes from tri; tri gives the empty name."""
    return system.rpartition("_")[0]


def write_results(path: Path, scored: Mapping[str, Comparison]) -> None:
    counts = {name: comparison.overall for name, comparison in scored.items()}
    rows = [(name, each.errors, each.total, f"{each.percent:.2f}") for name, each in counts.items()]
    write_tsv(path, [("system", "errors", "total", "percent"), *rows])


def write_folders(experiment: Path, folders: Mapping[str, Path]) -> None:
    """Relative to the experiment, which can then be moved."""
    rows = [
        (name, f"./{os.path.relpath(path.resolve(), experiment.resolve())}") for name, path in folders.items()
    ]
    write_tsv(experiment / SYSTEMS, [("system", "folder"), *rows])


def read_folders(experiment: Path) -> dict[str, Path]:
    rows = read_tsv(experiment / SYSTEMS, ("system", "folder")) if (experiment / SYSTEMS).exists() else []
    return {row["system"]: experiment / row["folder"] for row in rows}
