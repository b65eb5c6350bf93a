"""An HMM's training loop over all the data, for any criterion and optimiser. It never accepts a step down."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Annotated, Generic, Literal

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import check_not_negative, check_positive
from dtk.core.stats import Stats
from dtk.families.family import InvalidParameters
from dtk.update.ebw import Ebw, ebw_update, prior_of
from dtk.update.gradient import Coordinates, gradient_update
from dtk.update.lbfgs import Point, maximise
from dtk.update.smoothing import Prior
from dtk.update.trainable import Model, Trainable, acoustic_scale, check_not_empty

log = logging.getLogger(__name__)
Optimiser = Literal["ebw", "gpd", "line-search", "lbfgs"]


@dataclass(frozen=True)
class Ascent:
    """Settings of the training loop."""

    optimiser: Annotated[Optimiser, "EBW; gradient steps, fixed or searched; or L-BFGS."] = "ebw"
    num_iters: Annotated[int, "Steps to take, unless the objective stops growing first."] = 4
    step_size: Annotated[float, "The gradient methods' first step; 1 resembles an EBW step."] = 1.0
    max_backoffs: Annotated[int, "Stop after shortening one step this many times in vain."] = 5
    ebw: Ebw = Ebw()

    def __post_init__(self) -> None:
        check_not_negative(num_iters=self.num_iters, max_backoffs=self.max_backoffs)
        check_positive(step_size=self.step_size)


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


def ascend(
    model: Model, evaluate: Callable[[Model], Stats], settings: Ascent = Ascent()
) -> Iterator[Iteration[Model]]:
    """Yield the starting model as iteration 0, then up to `num_iters` models, each better than the last.

    `evaluate` accumulates a criterion's statistics over the training data: once for each model yielded,
    and once for each step that is rejected. What grows is the objective plus the prior's log density.
    """
    last = Iteration(0, model, evaluate(model))
    check_not_empty(last.stats)
    yield last
    method = _stepped if settings.optimiser in ("ebw", "gpd") else _searched
    iterations = islice(method(last, evaluate, settings), settings.num_iters)
    for last in iterations:
        yield last
    if last.number < settings.num_iters:
        log.warning("stopped after iteration %d: no step raises the objective further", last.number)


def smoothed_objective(model: Trainable, stats: Stats, prior: Prior) -> float:
    return stats.totals["objective"] + acoustic_scale(stats) * prior.log_density(model)


def _stepped(
    here: Iteration[Model], evaluate: Callable[[Model], Stats], settings: Ascent
) -> Iterator[Iteration[Model]]:
    """EBW and GPD. The prior is renewed each iteration; a step that had to be halved stays halved."""
    update, step = (ebw_update, 1.0) if settings.optimiser == "ebw" else (gradient_update, settings.step_size)
    for number in count(1):
        prior = prior_of(here.model, here.stats, settings.ebw)
        before = smoothed_objective(here.model, here.stats, prior)
        for backoffs in range(settings.max_backoffs + 1):
            if model := _if_valid(update, here.model, here.stats, settings.ebw, step):
                stats = evaluate(model)
                if (gain := smoothed_objective(model, stats, prior) - before) > 0:
                    here = Iteration(number, model, stats, gain / stats.totals["frames"], step, backoffs)
                    break
            log.info("iteration %d: a step of %g does not raise the objective", number, step)
            step /= 2
        else:
            return
        yield here


def _searched(
    start: Iteration[Model], evaluate: Callable[[Model], Stats], settings: Ascent
) -> Iterator[Iteration[Model]]:
    """The line search and L-BFGS. They need one objective throughout, so the prior is the first one."""
    coordinates = Coordinates(start.model, start.stats, settings.ebw)
    scale, frames = acoustic_scale(start.stats), start.stats.totals["frames"]

    def point(vector: Array, model: Model, stats: Stats) -> Point[tuple[Model, Stats]]:
        value = smoothed_objective(model, stats, coordinates.prior)
        return Point(vector, value, scale * coordinates.gradient(model, stats), (model, stats))

    def objective(vector: Array) -> Point[tuple[Model, Stats]] | None:
        model = _if_valid(coordinates.model, vector)
        return point(vector, model, evaluate(model)) if model else None

    here = point(np.zeros(coordinates.size), start.model, start.stats)
    moves = maximise(
        objective,
        here,
        memory=8 if settings.optimiser == "lbfgs" else 0,
        first_step=settings.step_size / scale,
        max_backoffs=settings.max_backoffs,
    )
    for number, move in enumerate(moves, 1):
        gain, here = (move.point.value - here.value) / frames, move.point
        yield Iteration(number, *here.detail, gain, move.step, move.backoffs)


def _if_valid(build: Callable[..., Model], *arguments: object) -> Model | None:
    """The model, or None if the step was so long that its parameters overflow."""
    try:
        model = build(*arguments)
        return model if model.mixtures.rows.size else None  # Making the rows checks them.
    except InvalidParameters:
        return None
