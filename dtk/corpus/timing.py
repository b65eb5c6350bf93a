"""Words and phones with times and confidences, from an alignment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.core.scores import Scores
from dtk.hmm.alignment import phone_segments
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions
from dtk.infer.scorer import score_table

_POSTERIOR_SCALE = 0.5
_FRAMES_AT_ONCE = 2048


class Timed(NamedTuple):
    """A word or a phone. Times are in seconds, and the confidence is from 0 to 1."""

    label: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True)
class Alignment:
    words: list[Timed]
    phones: list[Timed]  # without pauses
    durations: list[tuple[str, int]]  # every phone and pause, with its number of frames

    @property
    def word_times(self) -> Array:
        return np.array([(word.start, word.end) for word in self.words])


class Timer:
    """Threads may share it."""

    def __init__(self, lang: Lang, transitions: Transitions, seconds_per_frame: float) -> None:
        if not lang.word_boundaries:
            raise DtkError("word times need position-dependent phones, which the model does not have")
        self._lang, self._transitions, self._shift = lang, transitions, seconds_per_frame
        bases = lang.base_phones[transitions.phones[1:]]
        owners, self._pdfs = np.unique(np.stack((bases, transitions.pdfs[1:])), axis=1)
        self._bases, self._firsts = np.unique(owners, return_index=True)

    def timed(self, ids: Array, scores: Scores, words: Sequence[str], start: float, end: float) -> Alignment:
        """`ids` align the words to audio that runs from `start` to `end`."""
        phones, starts, lengths = phone_segments(self._transitions, ids)
        confidences = np.add.reduceat(self._phone_posteriors(ids, scores), starts) / lengths
        times = [round(start + frame * self._shift, 6) for frame in starts.tolist()] + [round(end, 6)]
        names = [self._lang.base_names[phone] for phone in phones.tolist()]
        timed = list(map(Timed, names, times, times[1:], confidences.tolist()))
        places = [self._lang.word_boundaries[phone] for phone in phones.tolist()]
        return Alignment(
            [
                Timed(word, times[first], times[after], float(confidences[first:after].mean()))
                for word, (first, after) in zip(words, self._lang.word_spans(phones.tolist()), strict=True)
            ],
            [phone for phone, place in zip(timed, places) if place != "nonword"],
            list(zip(names, lengths.tolist())),
        )

    def _phone_posteriors(self, ids: Array, scores: Scores) -> Array:
        """At each frame, the aligned phone's share among all phones, each at its likeliest state."""
        aligned = np.searchsorted(self._bases, self._lang.base_phones[self._transitions.phones[ids]])
        shares = np.empty(len(ids))
        for first in range(0, len(ids), _FRAMES_AT_ONCE):
            block = slice(first, first + _FRAMES_AT_ONCE)
            table = score_table(replace(scores, frames=scores.frames[block]))
            best = np.maximum.reduceat(table[:, self._pdfs], self._firsts, axis=1)
            odds = np.exp(_POSTERIOR_SCALE * (best - best.max(axis=1, keepdims=True)))
            shares[block] = odds[np.arange(len(odds)), aligned[block]] / odds.sum(axis=1)
        return shares
