"""Rough word times in long recordings, with no model to start from.

Each phone is one state with one Gaussian, on steps of 30 ms. Baum-Welch runs over whole recordings, in a band
about the last alignment. It starts from the text spread evenly over the speech, knowing only that pauses are
quiet and vowels are loud.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.families.diagonal import DiagonalGaussian
from dtk.feat.loudness import smoothed
from dtk.feat.pipeline import add_deltas
from dtk.infer.banded import banded_posteriors

Words = Sequence[Sequence[str]]  # each word's phones
_STEP = 3  # frames in a step
_WINDOW = 200  # steps that are normalised together
_QUIET = -0.3  # standard deviations of the level
_BAND = 768  # states, or about 25 seconds to each side
_PAUSE_ODDS, _PAUSE_STAY = 0.2, 0.9
_MAX_ITERATIONS, _SETTLED = 30, 0.01
_TRAINING_STEPS = 120_000
_PRIOR_COUNT = 5.0
_SCALE = 0.25
# Latin, IPA, Greek and Cyrillic vowels, and the Unicode names of others.
_VOWELS = "aeiouæøœɐɑɒɔəɘɚɛɜɤɨɪɯʉʊʌʏαεηιουωаеиоуыэюяі"  # noqa: RUF001
_VOWEL_NAME = re.compile("VOWEL|JUNGSEONG")


def rough_word_frames(utterances: Sequence[tuple[Array, Array, Words]]) -> list[Array]:
    """Each word's first and end frame, as (words, 2), given features, levels and phones."""
    names = sorted({phone for *_, words in utterances for phones in words for phone in phones})
    units = {name: number for number, name in enumerate(names, 1)}
    chains = [_Chain(*utterance, units) for utterance in utterances]
    order = sorted(chains, key=lambda chain: len(chain.path))  # The shorter, the more it teaches.
    taught = order[: np.searchsorted(np.cumsum([len(chain.path) for chain in order]), _TRAINING_STEPS) + 1]
    vowels = np.array(list(map(_is_vowel, names)))
    rows = _gaussians(np.sum([chain.first_sums(vowels) for chain in taught], axis=0))
    for _ in range(_MAX_ITERATIONS):
        before = np.concatenate([chain.path for chain in taught])
        rows = _gaussians(np.sum([chain.realign(rows) for chain in taught], axis=0))
        if np.mean(abs(np.concatenate([chain.path for chain in taught]) - before) > 1) < _SETTLED:
            break
    for chain in order[len(taught) :] * 3:  # The band may have to move.
        chain.realign(rows)
    return [chain.word_frames() for chain in chains]


def _is_vowel(phone: str) -> bool:
    letter = unicodedata.normalize("NFD", phone.lower())[0]
    return letter in _VOWELS or bool(_VOWEL_NAME.search(unicodedata.name(letter, "")))


def _gaussians(sums: Array) -> Array:
    """Rows of natural parameters, from each unit's sums of [x, x^2, 1]."""
    sums = sums + _PRIOR_COUNT * sums.sum(axis=0) / sums[:, -1].sum()
    means, squares = np.hsplit(sums[:, :-1] / sums[:, -1:], 2)
    family = DiagonalGaussian(means.shape[1])
    parameters = np.hstack((means, np.maximum(squares - means**2, 1e-3)))
    return np.column_stack((family.natural(parameters), -family.log_normaliser(parameters)))


def _locally_normalised(frames: Array) -> Array:
    """Voices and levels change within a recording, and the phones must not be spent on telling them apart."""
    centred = frames - np.apply_along_axis(smoothed, 0, frames, _WINDOW)
    return centred / np.sqrt(
        np.apply_along_axis(smoothed, 0, centred**2, _WINDOW) + 0.1 * centred.var(0) + 1e-9
    )


class _Chain:
    """An utterance's phones in a row, with a pause (unit 0) that may be skipped around each word."""

    def __init__(self, feats: Array, levels: Array, words: Words, units: dict[str, int]) -> None:
        starts = np.arange(0, len(feats), _STEP)
        frames = _locally_normalised(np.add.reduceat(add_deltas(feats, 1, 2), starts))
        self._terms = np.column_stack((frames, frames**2, np.ones(len(frames))))
        relative = _locally_normalised(levels[starts, None])[:, 0]
        self._speech = relative >= min(_QUIET, relative.max())
        self._loud = 0.1 + 0.8 * (relative > np.median(relative[self._speech]))
        self._units = np.array([0, *(u for word in words for u in (*map(units.get, word), 0))], np.int32)
        pauses = self._units == 0
        leave = np.where(pauses, 1 - _PAUSE_STAY, min(np.count_nonzero(~pauses) / self._speech.sum(), 0.9))
        skip = np.roll(pauses, -1) * (1 - _PAUSE_ODDS)
        self._moves = packed([1 - leave, leave * (1 - skip), leave * skip], np.float64)
        self.path = self._speech.cumsum() * (len(self._units) - 1) // self._speech.sum()

    def first_sums(self, vowels: Array) -> Array:
        """Quiet steps are pauses. The louder of the rest are mostly vowels, and that is all that is known."""
        shares = np.where(vowels, self._loud[:, None], 1 - self._loud[:, None]) / len(vowels)
        return np.column_stack((~self._speech, self._speech[:, None] * shares)).T @ self._terms

    def realign(self, rows: Array) -> Array:
        """Move the path, and return each unit's sums."""
        scores, states = _SCALE * (self._terms @ rows.T), len(self._units)
        likelihoods = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -10))
        width = min(_BAND, states)
        lows = packed(np.clip(self.path - width // 2, 0, states - width), np.int64)
        posteriors, path = banded_posteriors(likelihoods, self._units, self._moves, lows, width)
        self.path = np.sort(path)
        return posteriors.T @ self._terms

    def word_frames(self) -> Array:
        pauses = np.flatnonzero(self._units == 0)
        return _STEP * np.searchsorted(self.path, np.column_stack((pauses[:-1] + 1, pauses[1:])))
