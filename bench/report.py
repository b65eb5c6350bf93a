"""The results, as Markdown and as tab-separated values."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bench.case import Case
from bench.measure import Usage

_COLUMNS = "case", "corpus", "CPU s", "wall s", "MB", "peer", "its CPU s", "its wall s", "its MB", "speed-up"
HEADINGS = *_COLUMNS, "check"


class Result(NamedTuple):
    case: Case
    corpus: str
    ours: Usage | None = None
    peer: Usage | None = None
    check: str = ""

    @property
    def speed_up(self) -> float:
        """0 without a peer."""
        if not (self.ours and self.peer):
            return 0.0
        return self.peer.cpu / self.ours.cpu if self.case.cores == 1 else self.peer.wall / self.ours.wall

    def cells(self) -> tuple[str, ...]:
        case, ours, peer = self.case, self.ours, self.peer
        ratio = f"{self.speed_up:.2f}" if self.speed_up else ""
        versus = case.versus if peer else ""
        return case.name, self.corpus, *_figures(ours), versus, *_figures(peer), ratio, self.check


def _figures(usage: Usage | None) -> tuple[str, ...]:
    return (f"{usage.cpu:.2f}", f"{usage.wall:.2f}", f"{usage.peak:.0f}") if usage else ("", "", "")


def markdown_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


MARKDOWN_HEAD = markdown_row(HEADINGS) + "\n" + "|---" * len(HEADINGS) + "|"


def write_tables(stem: Path, results: Sequence[Result]) -> None:
    rows = [result.cells() for result in results]
    stem.with_suffix(".md").write_text("\n".join([MARKDOWN_HEAD, *map(markdown_row, rows)]) + "\n")
    stem.with_suffix(".tsv").write_text("".join("\t".join(row) + "\n" for row in [HEADINGS, *rows]))
