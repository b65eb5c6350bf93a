"""Training a log-linear model: its weights as one preconditioned vector, under an L2 penalty."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Generic, Protocol, Self, TypeVar

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import check_not_negative
from dtk.core.errors import DtkError
from dtk.core.stats import Counts, Stats
from dtk.families.whitening import Whitening
from dtk.hmm.transitions import Transitions
from dtk.update.lbfgs import Point
from dtk.update.loop import Evaluate, Iteration, iterate, searched
from dtk.update.trainable import acoustic_scale, check_not_empty

_LEAST_FRAMES = 10.0  # added to each curvature, for weights that the first statistics barely touch
_LM_CURVATURE = 100.0  # for each utterance
L2 = Annotated[float, "The L2 penalty towards the starting weights, as frames for each component."]


class Weighted(Protocol):
    @property
    def transitions(self) -> Transitions: ...

    @property
    def shifts(self) -> Array: ...

    @property
    def lm_weight(self) -> float: ...

    @property
    def whitening(self) -> Whitening: ...

    def with_weights(self, shifts: Array, log_probs: Array, lm_weight: float) -> Self: ...


Model = TypeVar("Model", bound=Weighted)


@dataclass(frozen=True)
class Fitting:
    num_iters: Annotated[int, "L-BFGS steps to take, unless the objective stops growing first."] = 10
    l2: L2 = 20.0

    def __post_init__(self) -> None:
        check_not_negative(num_iters=self.num_iters, l2=self.l2)


class WeightSpace(Generic[Model]):
    """Moves from a starting model: in its shifts, its transitions' logits and its log LM weight.

    Each is scaled by the frames that are in dispute over it in `stats`. So all are about equally curved, and
    a gradient step of size 1 is a fair first try.
    """

    def __init__(self, start: Model, stats: Stats, l2: float) -> None:
        check_not_empty(stats)
        self._first, self._l2 = start, l2
        num, den = _sides(start, stats)
        disputed = num + den
        curvatures = (
            np.broadcast_to(disputed.occupancy[:, None], start.shifts.shape),
            disputed.transitions,
            [_LM_CURVATURE * stats.totals["utterances"]],
        )
        self._scale = (np.abs(np.concatenate(curvatures, axis=None)) + l2 + _LEAST_FRAMES) ** -0.5
        self._origin = np.concatenate((start.shifts, 0 * disputed.transitions, [0]), axis=None)
        self.size = len(self._origin)
        self.start = self.point(np.zeros(self.size), start, stats)

    def model(self, vector: Array) -> Model:
        """Raises InvalidParameters if the vector is so long that they overflow."""
        start, free = self._first, self._origin + self._scale * vector
        shifts, moves, lm_move = np.split(free, [start.shifts.size, -1])
        rows, before = start.transitions.rows, np.exp(start.transitions.log_probs)
        moves = moves.clip(-30, 30)
        # Rows keep their totals, so one that does not move stays exactly as it was.
        moves -= np.log(np.bincount(rows, before * np.exp(moves)) / np.bincount(rows, before))[rows]
        lm_weight = start.lm_weight * float(np.exp(lm_move[0].clip(-30, 30)))
        return start.with_weights(
            shifts.reshape(start.shifts.shape), start.transitions.log_probs + moves, lm_weight
        )

    def point(self, vector: Array, model: Model, stats: Stats) -> Point[tuple[Model, Stats]]:
        """The objective over the acoustic scale, less the penalty, and its gradient."""
        num, den = _sides(model, stats)
        net, scale, transitions = num - den, acoustic_scale(stats), model.transitions
        probs, rows = np.exp(transitions.log_probs), transitions.rows
        per_prob = np.bincount(rows, net.transitions) / np.bincount(rows, probs)
        blocks = (
            model.whitening.whitened(net.components),
            net.transitions - probs * per_prob[rows],
            [stats.totals.get("lm_slope", 0.0) / scale],
        )
        gradient = np.concatenate(blocks, axis=None)
        free, l2 = self._origin + self._scale * vector, self._l2
        value = stats.totals["objective"] / scale - l2 * float(free @ free) / 2
        return Point(vector, value, self._scale * (gradient - l2 * free), (model, stats))

    def slope(self, vector: Array, model: Model, stats: Stats, share: float) -> Array:
        return self.point(vector, model, stats).gradient


def fit(model: Model, evaluate: Evaluate[Model], settings: Fitting = Fitting()) -> Iterator[Iteration[Model]]:
    """`loop.iterate` by L-BFGS."""

    def method(start: Iteration[Model]) -> Iterator[Iteration[Model]]:
        return searched(WeightSpace(model, start.stats, settings.l2), evaluate, memory=20, max_backoffs=4)

    return iterate(model, evaluate, method, settings.num_iters)


def gradient_step(model: Model, stats: Stats, l2: float, step: float) -> Model:
    space = WeightSpace(model, stats, l2)
    return space.model(step * space.start.gradient)


def _sides(model: Weighted, stats: Stats) -> tuple[Counts, Counts]:
    if not {"num", "den"} <= stats.sides.keys():
        raise DtkError("a log-linear model needs a discriminative criterion's statistics")
    sides = stats.sides["num"], stats.sides["den"]
    shapes = model.shifts.shape, model.transitions.rows.shape
    if any((each.components.shape, each.transitions.shape) != shapes for each in sides):
        raise DtkError("the statistics do not have the model's shape")
    return sides
