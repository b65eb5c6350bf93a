"""What the updates need from a model and its statistics."""

from typing import Protocol, Self, TypeVar

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.core.stats import Counts, Stats
from dtk.families.mixtures import Mixtures
from dtk.hmm.transitions import Transitions

FEW_FRAMES = 3.0  # Fewer than this say nothing about a distribution's shape.


class Trainable(Protocol):
    @property
    def transitions(self) -> Transitions: ...

    @property
    def mixtures(self) -> Mixtures: ...

    @property
    def fingerprint(self) -> str: ...

    def with_parameters(self, transitions: Transitions, mixtures: Mixtures) -> Self: ...


Model = TypeVar("Model", bound=Trainable)


def side(model: Trainable, stats: Stats, name: str) -> Counts:
    """One side of the statistics, checked against the model."""
    if stats.fingerprint != model.fingerprint:
        raise DtkError("the statistics were accumulated with another model")
    if name not in stats.sides:
        held = ", ".join(stats.sides) or "none"
        raise DtkError(f"this update needs {name!r} sums, which the statistics lack (they have: {held})")
    counts, (components, size) = stats.sides[name], model.mixtures.parameters.shape
    if counts.components.shape != (components, size + 1) or len(counts.transitions) != len(
        model.transitions.pdfs
    ):
        raise DtkError(f"the {name!r} statistics do not have the model's shape")
    return counts


def check_not_empty(stats: Stats) -> None:
    if not stats.totals.get("frames"):
        raise DtkError("there are no frames to train on")


def acoustic_scale(stats: Stats) -> float:
    """The statistics are derivatives in the scaled frame scores, so the true gradient has this factor."""
    return stats.totals.get("scaled_frames", stats.totals["frames"]) / stats.totals["frames"]


def excess_of(sums: Array, eta: Array) -> Array:
    """t - n eta, from the rows (t, n): the gradient in each component's natural parameters."""
    return sums[:, :-1] - sums[:, -1:] * eta
