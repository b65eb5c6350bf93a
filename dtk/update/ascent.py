"""Trains an HMM in the training loop, by EBW or a gradient method."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Generic, Literal

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import check_not_negative, check_positive
from dtk.core.stats import Stats
from dtk.families.family import InvalidParameters
from dtk.update.ebw import Ebw, ebw_update, prior_of
from dtk.update.gradient import Coordinates, gradient_update
from dtk.update.lbfgs import Point
from dtk.update.loop import Evaluate, Iteration, iterate, searched
from dtk.update.smoothing import Prior
from dtk.update.trainable import Model, Trainable, acoustic_scale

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


def ascend(
    model: Model, evaluate: Evaluate[Model], settings: Ascent = Ascent()
) -> Iterator[Iteration[Model]]:
    """`loop.iterate`, where what grows is the objective plus the prior's log density."""
    method = _stepped if settings.optimiser in ("ebw", "gpd") else _searched
    return iterate(model, evaluate, lambda start: method(start, evaluate, settings), settings.num_iters)


def smoothed_objective(model: Trainable, stats: Stats, prior: Prior) -> float:
    return stats.totals["objective"] + acoustic_scale(stats) * prior.log_density(model)


def _stepped(
    here: Iteration[Model], evaluate: Evaluate[Model], settings: Ascent
) -> Iterator[Iteration[Model]]:
    """EBW and GPD. The prior is renewed each iteration; a step that had to be halved stays halved."""
    update, step = (ebw_update, 1.0) if settings.optimiser == "ebw" else (gradient_update, settings.step_size)
    for number in count(1):
        prior = prior_of(here.model, here.stats, settings.ebw)
        before = smoothed_objective(here.model, here.stats, prior)
        for backoffs in range(settings.max_backoffs + 1):
            try:
                model = _checked(update(here.model, here.stats, settings.ebw, step))
            except InvalidParameters:
                pass
            else:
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
    start: Iteration[Model], evaluate: Evaluate[Model], settings: Ascent
) -> Iterator[Iteration[Model]]:
    surface, memory = (
        _Smoothed(start.model, start.stats, settings.ebw),
        8 if settings.optimiser == "lbfgs" else 0,
    )
    return searched(surface, evaluate, memory, settings.step_size / surface.scale, settings.max_backoffs)


class _Smoothed(Generic[Model]):
    """The line search and L-BFGS need one objective throughout, so the prior is the first one."""

    def __init__(self, model: Model, stats: Stats, settings: Ebw) -> None:
        self._coordinates, self.scale = Coordinates(model, stats, settings), acoustic_scale(stats)
        self.start = self.point(np.zeros(self._coordinates.size), model, stats)

    def model(self, vector: Array) -> Model:
        return _checked(self._coordinates.model(vector))

    def point(self, vector: Array, model: Model, stats: Stats) -> Point[tuple[Model, Stats]]:
        value = smoothed_objective(model, stats, self._coordinates.prior)
        return Point(vector, value, self.scale * self._coordinates.gradient(model, stats), (model, stats))


def _checked(model: Model) -> Model:
    """Raises InvalidParameters if the step to the model was so long that its parameters overflow."""
    _ = model.mixtures.rows  # Making the rows checks them.
    return model
