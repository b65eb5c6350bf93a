"""The files that describe an aligned corpus."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from dtk.corpus.folder import Corpus, Recording, Utterance
from dtk.corpus.timing import Alignment
from dtk.graph.dictionary import Entry
from dtk.io.ctm import CtmEntry, write_ctm
from dtk.io.files import write_text
from dtk.io.text import write_keyed
from dtk.io.textgrid import Interval, write_textgrid
from dtk.io.tsv import write_tsv

_LEVELS = ("words", "phones")


def write_alignments(out: Path, corpus: Corpus, alignments: Mapping[Utterance, Alignment]) -> None:
    grids: dict[Recording, dict[str, list[Interval]]] = defaultdict(lambda: defaultdict(list))
    lines: dict[str, list[CtmEntry]] = defaultdict(list)
    for utterance in filter(alignments.__contains__, corpus.utterances):
        for level in _LEVELS:
            tier = grids[utterance.recording][f"{utterance.tier} - {level}" if utterance.tier else level]
            for label, start, end, confidence in getattr(alignments[utterance], level):
                tier.append(Interval(max(start, tier[-1].end if tier else 0), end, label))
                lines[level].append(CtmEntry(utterance.recording.key, "1", start, end, label, confidence))
    for recording, tiers in grids.items():
        path = out / recording.path.relative_to(corpus.folder).with_suffix(".TextGrid")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_textgrid(path, round(recording.duration, 6), tiers)
    for level in _LEVELS:
        write_ctm(out / f"{level}.ctm", lines[level])
    durations = {
        utterance.key: " ; ".join(f"{phone} {frames}" for phone, frames in alignment.durations)
        for utterance, alignment in alignments.items()
    }
    write_keyed(out / "durations.txt", dict(sorted(durations.items())))


def write_problems(path: Path, corpus: Corpus) -> None:
    rows = [("status", "file", "utterance", "reason")]
    rows += (
        (status, f"./{file.relative_to(corpus.folder)}", key, reason)
        for status, file, key, reason in sorted(corpus.problems)
    )
    write_tsv(path, rows)


def write_lexicon(path: Path, entries: Iterable[Entry]) -> None:
    """With a column of probabilities only if the entries have any."""
    entries = list(entries)
    weighted = any(entry.odds.probability != 1 for entry in entries)
    rows = ([e.word, *[str(float(e.odds.probability))] * weighted, " ".join(e.phones)] for e in entries)
    write_text(path, "".join(dict.fromkeys("\t".join(row) + "\n" for row in rows)))
