"""Averaged stochastic gradient ascent on a log-linear model, for data that are in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import check_not_negative, check_positive
from dtk.core.errors import DtkError
from dtk.core.stats import Stats
from dtk.families.family import InvalidParameters
from dtk.update.conditional import Fitted, Model, WeightSpace

_SAMPLE = 10_000  # sequences from which the curvatures are estimated


@dataclass(frozen=True)
class Minibatches:
    num_epochs: Annotated[int, "Passes over the data in mini-batches."] = 8
    num_batches: Annotated[int, "Mini-batches in a pass, at most one for each sequence."] = 100
    step_size: Annotated[float, "How many full gradient steps a pass adds up to."] = 1.0

    def __post_init__(self) -> None:
        check_not_negative(num_epochs=self.num_epochs)
        check_positive(step_size=self.step_size)
        check_positive(num_batches=self.num_batches)


def fit_in_batches(
    model: Model, evaluate: Callable[[Model, Array], Stats], size: int, l2: float, settings: Minibatches
) -> Iterator[Fitted[Model]]:
    """Yield a model after each pass: the mean of those so far, in which later ones count for more.

    `evaluate` takes indices below `size`. The objectives are those met on the way through each pass.
    """
    rng, num_batches = np.random.default_rng(0), min(settings.num_batches, size)
    sample = rng.permutation(size)[:_SAMPLE]
    space = WeightSpace(model, evaluate(model, sample), l2, size / len(sample))
    vector, mean, steps = np.zeros(space.size), np.zeros(space.size), 0
    rate = settings.step_size * num_batches / settings.num_batches
    for number in range(1, settings.num_epochs + 1):
        objective = frames = 0.0
        for indices in np.array_split(rng.permutation(size), num_batches):
            stats = evaluate(model, indices)
            objective, frames = objective + stats.totals["objective"], frames + stats.totals["frames"]
            vector = vector + rate * space.point(vector, model, stats, len(indices) / size).gradient
            steps += 1
            mean += (vector - mean) * 2 / (steps + 1)
            try:
                model = space.model(vector)
            except InvalidParameters:
                raise DtkError("training diverged; lower --step-size") from None
        yield Fitted(number, space.model(mean), objective / frames)
