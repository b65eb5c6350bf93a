"""What a classifier decided, as files: labels, posteriors and, given the truth, a confusion matrix."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from dtk.core.arrays import Array
from dtk.io.text import write_keyed
from dtk.io.tsv import write_tsv

log = logging.getLogger(__name__)
SKIPPED = "(no decision)"  # Labels hold no spaces.


def write_decisions(
    folder: Path, classes: Sequence[str], posteriors: Mapping[str, Array], truth: Mapping[str, str] | None
) -> None:
    """A key of `truth` that has no posteriors counts as an error."""
    folder.mkdir(parents=True, exist_ok=True)
    decided = {key: classes[int(row.argmax())] for key, row in posteriors.items()}
    write_keyed(folder / "hyp.txt", decided)
    rows = ((key, *row.tolist()) for key, row in posteriors.items())
    write_tsv(folder / "posteriors.tsv", [("key", *classes), *rows])
    if truth is None:
        if (folder / "confusion.tsv").exists():
            log.warning("%s: ref.txt and confusion.tsv are from an earlier run", folder)
        return
    write_keyed(folder / "ref.txt", truth)
    pairs = Counter((label, decided.get(key, SKIPPED)) for key, label in truth.items())
    columns = [*classes, SKIPPED] if truth.keys() - decided.keys() else classes
    labels = dict.fromkeys([*classes, *sorted(set(truth.values()))])
    counts: list[list[str | float]] = [
        [label, *(pairs[label, column] for column in columns)] for label in labels
    ]
    write_tsv(folder / "confusion.tsv", [("true/decided", *columns), *counts])
    errors = sum(count for (label, decision), count in pairs.items() if label != decision)
    print(f"{errors} errors in {len(truth)} sequences: {100 * errors / len(truth):.2f}%")
