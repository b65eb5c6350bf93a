"""Rough word times in long recordings, with no model to start from.

Each phone is one state with one Gaussian, on frames of 30 ms. Baum-Welch runs over whole recordings, in a
band about the last alignment. At first only the ends of a recording teach it anything, as the rest averages
out; the little that they teach then sharpens the rest.
"""

from collections.abc import Sequence

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.core.jit import kernel

Words = Sequence[Sequence[str]]  # each word's phones
_STEP = 3  # frames
_BAND = 768  # states, or about 25 seconds to each side
_FLOOR = 1e-30  # of a frame's total, so that the alignment can recover from a wrong transcript
_PAUSE_ODDS, _PAUSE_STAY = 0.2, 0.9
_MAX_ITERATIONS, _SETTLED = 60, 0.02
_TRAINING_FRAMES = 360_000
_PRIOR_COUNT = 5.0
_SCALE = 0.5


def rough_word_frames(utterances: Sequence[tuple[Array, Array, Words]]) -> list[Array]:
    """Each word's first and end frame, as (words, 2), given normalised features, levels and phones."""
    names = sorted({phone for *_, words in utterances for phones in words for phone in phones})
    units = {name: number for number, name in enumerate(names, 1)}
    chains = [_Chain(*utterance, units) for utterance in utterances]
    order = sorted(chains, key=lambda chain: len(chain.terms))  # The shorter, the more it teaches.
    frames = np.cumsum([0] + [_STEP * len(chain.terms) for chain in order])
    taught = order[: np.searchsorted(frames, _TRAINING_FRAMES)]
    sums = sum(chain.first_guess(len(units) + 1).T @ chain.terms for chain in taught)
    for _ in range(_MAX_ITERATIONS):
        rows = _gaussians(np.asarray(sums))
        before = [chain.path for chain in taught]
        sums = sum(chain.realign(rows).T @ chain.terms for chain in taught)
        moved = np.concatenate([abs(chain.path - path) > 1 for chain, path in zip(taught, before)])
        if moved.mean() < _SETTLED:
            break
    for chain in order[len(taught) :] * 3:  # The band may have to move.
        chain.realign(rows)
    return [chain.word_frames() for chain in chains]


def _gaussians(sums: Array) -> Array:
    """Rows of natural parameters, from each unit's sums of [x, x^2, 1]."""
    sums = sums + _PRIOR_COUNT * sums.sum(axis=0) / sums[:, -1].sum()
    means, squares = np.hsplit(sums[:, :-1] / sums[:, -1:], 2)
    variances = np.maximum(squares - means**2, 1e-3)
    constants = -0.5 * (means**2 / variances + np.log(variances)).sum(axis=1, keepdims=True)
    return np.hstack((means / variances, -0.5 / variances, constants))


class _Chain:
    """An utterance's phones in a row, with a pause (unit 0) that may be skipped around each word."""

    def __init__(self, feats: Array, levels: Array, words: Words, units: dict[str, int]) -> None:
        starts = np.arange(0, len(feats), _STEP)
        frames = np.add.reduceat(feats.astype(float), starts) / _STEP
        self.terms = np.column_stack((frames, frames**2, np.ones(len(frames))))
        quiet, peak = np.percentile(levels, [5, 95])
        self._speech = levels[starts] >= quiet + 0.35 * (peak - quiet)
        self._units = np.array([0, *(u for word in words for u in (*map(units.get, word), 0))], np.int32)
        pauses = self._units == 0
        leave = np.where(pauses, 1 - _PAUSE_STAY, min(np.count_nonzero(~pauses) / self._speech.sum(), 0.9))
        skip = np.roll(pauses, -1) * (1 - _PAUSE_ODDS)
        self._moves = packed([1 - leave, leave * (1 - skip), leave * skip], np.float64)
        self.path = self._speech.cumsum() * (len(self._units) - 1) // self._speech.sum()

    def first_guess(self, num_units: int) -> Array:
        """Quiet frames are pauses, and the rest belong to every phone alike."""
        return np.column_stack((~self._speech, np.outer(self._speech, np.ones(num_units - 1)) / num_units))

    def realign(self, rows: Array) -> Array:
        """Each frame's posteriors of the units."""
        scores = _SCALE * (self.terms @ rows.T)
        likelihoods = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -10))
        width = min(_BAND, len(self._units))
        lows = np.clip(self.path - width // 2, 0, len(self._units) - width)
        posteriors, path = _forward_backward(
            likelihoods, self._units, self._moves, packed(lows, np.int64), width
        )
        self.path = np.sort(path)
        return posteriors

    def word_frames(self) -> Array:
        pauses = np.flatnonzero(self._units == 0)
        return _STEP * np.searchsorted(self.path, np.column_stack((pauses[:-1] + 1, pauses[1:])))


@kernel
def _forward_backward(
    likelihoods: Array, units: Array, moves: Array, lows: Array, width: int
) -> tuple[Array, Array]:
    """The units' posteriors and the likeliest state at each frame, which has the states from `lows[t]`.

    `moves[k, s]` is the probability of going from state s to s + k.
    """
    frames, states = len(lows), len(units)
    alphas, mass = np.empty((frames, width), np.float32), np.zeros(states + 2)
    stay, step, skip = moves[0], moves[1], moves[2]
    mass[0] = mass[1] = 0.5
    here = np.zeros(width + 2)  # with two zeros before the band
    for t in range(frames):
        low, total = lows[t], 1e-300
        for k in range(width):
            here[k + 2] = mass[low + k] * likelihoods[t, units[low + k]]
            total += here[k + 2]
        for k in range(width):
            alphas[t, k] = here[k + 2] = here[k + 2] / total + _FLOOR
        one, two = 0.0, 0.0  # on its way to the next state, and to the one after
        for k in range(width):
            s, value = low + k, here[k + 2]
            mass[s], one, two = value * stay[s] + one, value * step[s] + two, value * skip[s]
        mass[low + width], mass[low + width + 1] = one, two
    posteriors, path = np.zeros(likelihoods.shape), np.zeros(frames, np.int64)
    mass[:] = 0.0
    mass[states - 1] = 1.0
    for t in range(frames - 1, -1, -1):
        low, total, shares, best = lows[t], 1e-300, 1e-300, 0.0
        for k in range(width):
            s = low + k
            here[k] = mass[s] * stay[s] + mass[s + 1] * step[s] + mass[s + 2] * skip[s]
            total += here[k]
        mass[low + width] = mass[low + width + 1] = 0.0
        for k in range(width):
            beta, unit = here[k] / total + _FLOOR, units[low + k]
            share = beta * alphas[t, k]
            posteriors[t, unit] += share
            shares += share
            if share > best:
                best, path[t] = share, low + k
            mass[low + k] = beta * likelihoods[t, unit]
        for unit in range(likelihoods.shape[1]):
            posteriors[t, unit] /= shares
    return posteriors, path
