"""Forward-backward along a chain of states within a moving band, which needs no beam and no model."""

import numpy as np

from dtk.core.arrays import Array
from dtk.core.jit import kernel

_FLOOR = 1e-30  # of a frame's total, so that the alignment can recover from a wrong transcript


@kernel
def banded_posteriors(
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
