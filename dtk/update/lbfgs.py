"""Limited-memory BFGS ascent. It sees only a vector, an objective and a gradient."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from dtk.core.arrays import Array

Detail = TypeVar("Detail")
_SUFFICIENT_GROWTH = 1e-4


@dataclass(frozen=True, eq=False)
class Point(Generic[Detail]):
    """An objective's value and gradient at a vector, with whatever else its caller wants back."""

    vector: Array
    value: float
    gradient: Array
    detail: Detail


@dataclass(frozen=True, eq=False)
class Move(Generic[Detail]):
    point: Point[Detail]
    step: float  # the share of the proposed move that was taken
    backoffs: int  # evaluations that were rejected on the way


def maximise(
    objective: Callable[[Array], Point[Detail] | None],
    start: Point[Detail],
    *,
    memory: int = 8,
    first_step: float = 1.0,
    max_backoffs: int = 8,
) -> Iterator[Move[Detail]]:
    """Yield ever better points, until no better one is found.

    The objective returns None outside its domain. The first trial is `first_step` times the gradient.
    With no memory this is gradient ascent with a line search, which starts from the last secant's step.
    """
    here, scale = start, first_step
    history: deque[tuple[Array, Array]] = deque(maxlen=memory)
    while move := line_search(objective, here, _direction(here.gradient, history, scale), max_backoffs):
        moved, change = move.point.vector - here.vector, here.gradient - move.point.gradient
        if (curvature := float(moved @ change)) > 1e-10 * np.linalg.norm(moved) * np.linalg.norm(change):
            history.append((moved, change))
            scale = curvature / float(change @ change)
        else:  # Not concave along this line, so the quadratic model is of no use and a longer step is.
            history.clear()
            scale *= 2 * move.step
        here = move.point
        yield move


def line_search(
    objective: Callable[[Array], Point[Detail] | None],
    start: Point[Detail],
    direction: Array,
    max_backoffs: int,
) -> Move[Detail] | None:
    """Shorten the step, towards the top of a fitted parabola, until the growth is sufficient (Armijo)."""
    step, slope = 1.0, float(start.gradient @ direction)
    for backoffs in range(max_backoffs + 1 if slope > 0 else 0):
        point = objective(start.vector + step * direction)
        growth = point.value - start.value if point and np.isfinite(point.value) else -np.inf
        if point and growth > _SUFFICIENT_GROWTH * step * slope:
            return Move(point, step, backoffs)
        step *= min(max(0.5 * step * slope / (step * slope - growth), 0.1), 0.5)
    return None


def _direction(gradient: Array, history: deque[tuple[Array, Array]], scale: float) -> Array:
    """The two-loop recursion: the gradient times an estimate of minus the inverse Hessian."""
    direction, shares = gradient.copy(), []
    for moved, change in reversed(history):
        shares.append((moved @ direction) / (moved @ change))
        direction -= shares[-1] * change
    direction *= scale
    for (moved, change), share in zip(history, reversed(shares)):
        direction += (share - (change @ direction) / (moved @ change)) * moved
    return direction
