"""Cutting long utterances, at their longest pauses, into pieces that training can take."""

from dataclasses import replace

import numpy as np

from dtk.core.arrays import Array
from dtk.corpus.folder import Utterance

LONG = 30.0  # seconds
_SHORTEST, _LONGEST = 4.0, 15.0


def is_long(utterance: Utterance) -> bool:
    return utterance.end - utterance.start > LONG


def pieces_of(utterance: Utterance, times: Array) -> list[Utterance]:
    """`times` has each word's start and end in the recording, as (words, 2)."""
    gaps, middles = times[1:, 0] - times[:-1, 1], (times[1:, 0] + times[:-1, 1]) / 2
    cuts = [(0, utterance.start)]
    while utterance.end - cuts[-1][1] > _LONGEST + _SHORTEST:
        first, end = np.searchsorted(middles, cuts[-1][1] + np.array([_SHORTEST, _LONGEST]))
        if first == len(middles):
            break
        gap = int(first + gaps[first : max(end, first + 1)].argmax())
        cuts.append((gap + 1, round(float(middles[gap]), 2)))
    ends = [*cuts[1:], (len(times), utterance.end)]
    return [
        replace(utterance, key=f"{utterance.key}-{n:04}", words=utterance.words[i:j], start=start, end=end)
        for n, ((i, start), (j, end)) in enumerate(zip(cuts, ends), 1)
    ]
