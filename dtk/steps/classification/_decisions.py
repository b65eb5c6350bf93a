"""What a classifier decided, as files: labels, posteriors and, given the truth, a confusion matrix."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from dtk.core.arrays import Array
from dtk.io.files import write_text
from dtk.io.text import write_keyed

log = logging.getLogger(__name__)
SKIPPED = "(no decision)"  # Labels hold no spaces.
_FORMULA = re.compile(r"[=@]|[-+](?![\d.]*$)")


def write_decisions(
    folder: Path, classes: Sequence[str], posteriors: Mapping[str, Array], truth: Mapping[str, str] | None
) -> None:
    """A key of `truth` that has no posteriors counts as an error."""
    folder.mkdir(parents=True, exist_ok=True)
    decided = {key: classes[int(row.argmax())] for key, row in posteriors.items()}
    write_keyed(folder / "hyp.txt", decided)
    rows = ((key, [f"{each:.6g}" for each in row.tolist()]) for key, row in posteriors.items())
    _write_table(folder / "posteriors.tsv", "key", classes, rows)
    if truth is None:
        if (folder / "confusion.tsv").exists():
            log.warning("%s: ref.txt and confusion.tsv are from an earlier run", folder)
        return
    write_keyed(folder / "ref.txt", truth)
    pairs = Counter((label, decided.get(key, SKIPPED)) for key, label in truth.items())
    columns = [*classes, SKIPPED] if truth.keys() - decided.keys() else classes
    labels = dict.fromkeys([*classes, *sorted(set(truth.values()))])
    counts = ((label, [str(pairs[label, column]) for column in columns]) for label in labels)
    _write_table(folder / "confusion.tsv", "true/decided", columns, counts)
    errors = sum(count for (label, decision), count in pairs.items() if label != decision)
    print(f"{errors} errors in {len(truth)} sequences: {100 * errors / len(truth):.2f}%")


def _write_table(
    path: Path, corner: str, columns: Sequence[str], rows: Iterable[tuple[str, list[str]]]
) -> None:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow([corner, *map(_as_text, columns)])
    writer.writerows([_as_text(name), *cells] for name, cells in rows)
    write_text(path, text.getvalue())


def _as_text(name: str) -> str:
    """An apostrophe keeps a spreadsheet from taking the name for a formula."""
    return f"'{name}" if _FORMULA.match(name) else name
