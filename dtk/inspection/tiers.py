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
    phones: list[Interval] = []
    times: list[list[float]] = []
    for phone, first, length in zip(*(column.tolist() for column in phone_segments(transitions, alignment))):
        start, end = shift * first, shift * (first + length)
        phones.append(Interval(start, end, lang.base_names[phone]))
        place = lang.word_boundaries.get(phone, "nonword")
        if place in ("begin", "singleton"):
            times.append([start, end])
        elif place != "nonword" and times:
            times[-1][1] = end
    if words is None or not lang.word_boundaries:
        return {"phones": phones}
    if len(words) != len(times):
        raise DtkError(f"the transcript has {len(words)} words, but the alignment has {len(times)}")
    return {
        "words": [Interval(start, end, word) for (start, end), word in zip(times, words)],
        "phones": phones,
    }
