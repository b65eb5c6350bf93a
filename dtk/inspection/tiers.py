"""Alignments and TextGrids as tiers of labelled times."""

from collections.abc import Sequence
from pathlib import Path

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.hmm.alignment import phone_segments
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions
from dtk.inspection.spectrogram import Tiers
from dtk.io.textgrid import Interval, read_textgrid


def textgrid_tiers(path: Path) -> Tiers:
    """Praat lets tiers share a name, so a repeated one gets its number."""
    tiers: dict[str, list[Interval]] = {}
    for number, (name, intervals) in enumerate(read_textgrid(path), 1):
        tiers[f"{name} {number}" if name in tiers else name] = intervals
    return tiers


def alignment_tiers(
    alignment: Array, transitions: Transitions, lang: Lang, shift: float, words: Sequence[str] | None
) -> Tiers:
    """The phones and, given the transcript and position-dependent phones, the words.

    `shift` is in seconds.
    """
    ids, starts, lengths = (column.tolist() for column in phone_segments(transitions, alignment))
    phones = [
        Interval(shift * start, shift * (start + length), lang.base_names[phone])
        for phone, start, length in zip(ids, starts, lengths)
    ]
    if words is None or not lang.word_boundaries:
        return {"phones": phones}
    if len(words) != len(spans := lang.word_spans(ids)):
        raise DtkError(f"the transcript has {len(words)} words, but the alignment has {len(spans)}")
    timed = [Interval(phones[i].start, phones[j - 1].end, word) for (i, j), word in zip(spans, words)]
    return {"words": timed, "phones": phones}
