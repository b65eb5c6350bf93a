"""Averaged stochastic gradient ascent, on an HMM or a log-linear model, for data that are in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Generic, Protocol, TypeVar

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import check_not_negative, check_positive
from dtk.core.errors import DtkError
from dtk.core.stats import Counts, Stats
from dtk.families.family import InvalidParameters
from dtk.update.ebw import Ebw
from dtk.update.gradient import Coordinates
from dtk.update.trainable import Model

AnyModel = TypeVar("AnyModel")
_SAMPLE = 10_000  # sequences from which the curvatures are estimated
_MOST_DEVIATIONS = 5.0


@dataclass(frozen=True)
class Minibatches:
    num_epochs: Annotated[int, "Passes over the data in mini-batches."] = 8
    num_batches: Annotated[int, "Mini-batches in a pass, at most one for each sequence."] = 100
    step_size: Annotated[float, "How many full gradient steps a pass adds up to."] = 1.0

    def __post_init__(self) -> None:
        check_not_negative(num_epochs=self.num_epochs)
        check_positive(step_size=self.step_size)
        check_positive(num_batches=self.num_batches)


class Space(Protocol[AnyModel]):
    """Moves from a starting model, scaled so that the whole objective has a curvature of about 1."""

    @property
    def size(self) -> int: ...

    def model(self, vector: Array) -> AnyModel: ...

    def slope(self, vector: Array, model: AnyModel, stats: Stats, share: float) -> Array:
        """The gradient, from the statistics of this share of the data, `repeated` to stand for it all."""


class HmmSpace(Generic[Model]):
    def __init__(self, start: Model, stats: Stats, settings: Ebw) -> None:
        self._coordinates = coordinates = Coordinates(start, stats, settings)
        self.size, self.model = coordinates.size, coordinates.model

    def slope(self, vector: Array, model: Model, stats: Stats, share: float) -> Array:
        # An outlier can shrink a variance, which lengthens the next step, and so on.
        limit = _MOST_DEVIATIONS / np.sqrt(share)
        return self._coordinates.gradient(model, stats).clip(-limit, limit)


def fit_in_batches(
    model: AnyModel,
    space_at: Callable[[AnyModel, Stats], Space[AnyModel]],
    evaluate: Callable[[AnyModel, Array], Stats],
    size: int,
    settings: Minibatches,
) -> Iterator[tuple[AnyModel, Stats]]:
    """Yield a model after each pass: the mean of those so far, in which later ones count for more.

    `evaluate` takes indices below `size`. With each model come the totals that were met on the way to it.
    """
    rng, num_batches = np.random.default_rng(0), min(settings.num_batches, size)
    sample = rng.permutation(size)[:_SAMPLE]
    space = space_at(model, repeated(evaluate(model, sample), size / len(sample)))
    vector, mean, steps = np.zeros(space.size), np.zeros(space.size), 0
    rate = settings.step_size * num_batches / settings.num_batches
    for _ in range(settings.num_epochs):
        met = Stats("", {}, {})
        for indices in np.array_split(rng.permutation(size), num_batches):
            stats, share = evaluate(model, indices), len(indices) / size
            met += Stats("", {}, stats.totals)
            vector = vector + rate * share * space.slope(vector, model, repeated(stats, 1 / share), share)
            steps += 1
            mean += (vector - mean) * 2 / (steps + 1)
            try:
                model = space.model(vector)
            except InvalidParameters:
                raise DtkError("training diverged; lower --step-size") from None
        yield space.model(mean), met


def repeated(stats: Stats, times: float) -> Stats:
    sides = {
        name: Counts(times * each.components, times * each.transitions) for name, each in stats.sides.items()
    }
    return Stats(stats.fingerprint, sides, {name: times * total for name, total in stats.totals.items()})
