"""Splits signed weights into the numerator and denominator sides that an update takes."""

from collections.abc import Callable

import numpy as np

from dtk.core.arrays import Array
from dtk.core.jit import kernel
from dtk.core.weights import Weights
from dtk.criteria.labels import Labels
from dtk.criteria.outcome import Outcome
from dtk.criteria.settings import CriterionSettings

_NEGLIGIBLE = 1e-10  # Smaller weights are not worth a Gaussian evaluation.


def sides_of(
    outcome: Outcome,
    reference: Weights,
    mmi: Callable[[], Outcome],
    labels: Labels,
    settings: CriterionSettings,
    kept_frames: Array | None = None,
) -> dict[str, Weights]:
    """The weights behind each side of the statistics: the criterion's, and those of the priors asked for."""

    def split(weights: Weights) -> tuple[Weights, Weights]:
        if kept_frames is not None:
            weights = weights.scaled(kept_frames[weights.frame])
        if settings.silence_weight != 1:
            weights = weights.scaled(np.where(labels.silent[weights.transition], settings.silence_weight, 1))
        return split_by_sign(weights, settings.cancel)

    sides = dict(zip(("num", "den"), split(outcome.weights)))
    if settings.priors != "none":
        sides["ml"] = reference
    if settings.priors == "mmi":
        sides["mmi_num"], sides["mmi_den"] = split(mmi().weights)
    return sides


def split_by_sign(weights: Weights, cancel: bool) -> tuple[Weights, Weights]:
    """The positive and the negative weights, both as positive values, with repeated entries merged.

    With `cancel`, only the net weight of each transition at each frame remains. That keeps the gradient and
    lowers the denominator occupancy, and so the smoothing constant D.
    """
    frame, transition, value, counts = _split(weights.frame, weights.transition, weights.value, cancel)
    positive, negative = (
        Weights(frame[side, :count], transition[side, :count], value[side, :count])
        for side, count in enumerate(counts.tolist())
    )
    return positive, negative


@kernel
def _split(frame: Array, transition: Array, value: Array, cancel: bool) -> tuple[Array, Array, Array, Array]:
    size, num_frames, num_ids = len(value), 0, 0
    for entry in range(size):
        num_frames, num_ids = max(num_frames, frame[entry] + 1), max(num_ids, transition[entry] + 1)
    # Each frame's entries as a linked list; links are entry + 1, so that 0 ends a list.
    head, link = np.zeros(num_frames, np.int32), np.empty(size, np.int32)
    for entry in range(size):
        if value[entry] != 0:
            link[entry] = head[frame[entry]]
            head[frame[entry]] = entry + 1

    frames, ids, values = np.empty((2, size), np.int32), np.empty((2, size), np.int32), np.empty((2, size))
    counts, sums = np.zeros(2, np.int64), np.zeros((num_ids, 2))
    for time in range(num_frames):
        entry = head[time] - 1
        while entry >= 0:
            sums[transition[entry], int(value[entry] < 0)] += abs(value[entry])
            entry = link[entry] - 1
        entry = head[time] - 1
        while entry >= 0:
            label = transition[entry]
            shared = min(sums[label, 0], sums[label, 1]) if cancel else 0.0
            for side in range(2):
                if sums[label, side] - shared > _NEGLIGIBLE:
                    at = counts[side]
                    frames[side, at], ids[side, at], values[side, at] = (
                        time,
                        label,
                        sums[label, side] - shared,
                    )
                    counts[side] += 1
                sums[label, side] = 0.0
            entry = link[entry] - 1
    return frames, ids, values, counts
