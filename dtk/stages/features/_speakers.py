"""Speakers' mean and variance statistics."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from dtk.core.arrays import Array
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.io.data import read_spk2utt
from dtk.io.text import read_keyed


class Speakers:
    """Who spoke each utterance. Without a file, each utterance is its own speaker."""

    def __init__(self, utt2spk: str | Path | None, spk2utt: str | Path | None = None) -> None:
        if utt2spk and spk2utt:
            raise DtkError("give --utt2spk or --spk2utt, not both")
        self._name = utt2spk or spk2utt
        self.table: Mapping[str, str] | None = read_keyed(utt2spk, words=1) if utt2spk else None
        if spk2utt:
            self.table = read_spk2utt(spk2utt)

    def of(self, key: str) -> str:
        if self.table is None:
            return key
        if key not in self.table:
            raise UnusableUtterance(f"it has no speaker in {self._name}")
        return self.table[key]


def sum_by_speaker(entries: Iterable[tuple[str, tuple[str, Array]]]) -> dict[str, Array]:
    """Adds up each utterance's (speaker, statistics)."""
    totals: dict[str, Array] = {}
    for key, (speaker, stats) in entries:
        total = totals.setdefault(speaker, 0 * stats)
        if total.shape != stats.shape:
            dims = stats.shape[1] - 1, total.shape[1] - 1
            raise DtkError(
                f"{key} has {dims[0]} coefficients, but others of speaker {speaker} have {dims[1]}"
            )
        total += stats
    return totals
