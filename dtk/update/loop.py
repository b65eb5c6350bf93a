"""The training loop over all the data, for any model and criterion. It never accepts a step down."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Protocol, TypeVar

from dtk.core.arrays import Array
from dtk.core.stats import Stats
from dtk.families.family import InvalidParameters
from dtk.update.lbfgs import Point, maximise
from dtk.update.trainable import check_not_empty

log = logging.getLogger(__name__)
Model = TypeVar("Model")
Evaluate = Callable[[Model], Stats]


@dataclass(frozen=True, eq=False)
class Iteration(Generic[Model]):
    number: int  # 0 is the starting model
    model: Model
    stats: Stats  # of this model
    gain: float = 0.0  # per frame, in the smoothed objective, over the iteration before
    step: float = 0.0  # the share of a full step that led here
    backoffs: int = 0  # longer steps that were tried first

    @property
    def objective(self) -> float:
        """Per frame, without the smoothing."""
        return self.stats.objective_per_frame


def iterate(
    model: Model,
    evaluate: Evaluate[Model],
    method: Callable[[Iteration[Model]], Iterator[Iteration[Model]]],
    num_iters: int,
) -> Iterator[Iteration[Model]]:
    """Yield the starting model as iteration 0, then up to `num_iters` of the ever better ones from `method`.

    `evaluate` accumulates a criterion's statistics over the training data: once for each model yielded,
    and once for each step that is rejected.
    """
    last = Iteration(0, model, evaluate(model))
    check_not_empty(last.stats)
    iterations = islice(method(last), num_iters)
    yield last
    for last in iterations:
        yield last
    if last.number < num_iters:
        log.warning("stopped after iteration %d: no step raises the objective further", last.number)


class Surface(Protocol[Model]):
    """A smoothed objective over a model's parameters, as one vector."""

    start: Point[tuple[Model, Stats]]

    def model(self, vector: Array) -> Model:
        """Raises InvalidParameters if the vector is so long that they overflow."""

    def point(self, vector: Array, model: Model, stats: Stats) -> Point[tuple[Model, Stats]]: ...


def searched(
    surface: Surface[Model],
    evaluate: Evaluate[Model],
    memory: int = 8,
    first_step: float = 1.0,
    max_backoffs: int = 8,
) -> Iterator[Iteration[Model]]:
    """The method of L-BFGS or, with no memory, of a line search."""

    def objective(vector: Array) -> Point[tuple[Model, Stats]] | None:
        try:
            model = surface.model(vector)
        except InvalidParameters:
            return None
        return surface.point(vector, model, evaluate(model))

    here, frames = surface.start, surface.start.detail[1].totals["frames"]
    moves = maximise(objective, here, memory=memory, first_step=first_step, max_backoffs=max_backoffs)
    for number, move in enumerate(moves, 1):
        gain, here = (move.point.value - here.value) / frames, move.point
        yield Iteration(number, *here.detail, gain, move.step, move.backoffs)
