"""An utterance's reference and its competitors, in one lattice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from dtk.core.arrays import Array, joined
from dtk.core.lattice import Lattice
from dtk.core.weights import Weights
from dtk.criteria.labels import Labels
from dtk.criteria.outcome import Outcome
from dtk.criteria.reference import Unfolding
from dtk.criteria.settings import CriterionSettings
from dtk.infer.forward_backward import forward_backward


class PathSum(NamedTuple):
    """A set of a lattice's paths."""

    log_total: float  # -inf when the set is empty
    arcs: Array  # each arc's posterior within the set


@dataclass(frozen=True, eq=False)
class Contest:
    """What a criterion sees. The numerator's paths are some of the denominator's, with the same scores."""

    lattice: Lattice  # it holds the reference
    unfolding: Unfolding
    added: int  # how many lattices lacked the reference, which is now their first arc and has no words
    kept_frames: Array | None  # bool; the scores of the others are ignored
    alignment: Array  # the reference's transition ids, against which accuracy is measured
    labels: Labels
    settings: CriterionSettings

    @classmethod
    def in_series(cls, parts: Sequence["Contest"]) -> "Contest":
        """Utterances end to end, whose log totals and expected accuracies are the sums of their own."""
        lattices, kept = [part.lattice for part in parts], None
        if any(part.kept_frames is not None for part in parts):
            kept = joined(
                [part.alignment > 0 if part.kept_frames is None else part.kept_frames for part in parts]
            )
        return cls(
            Lattice.in_series(lattices),
            Unfolding.in_series([part.unfolding for part in parts], lattices),
            sum(part.added for part in parts),
            kept,
            joined([part.alignment for part in parts]),
            parts[0].labels,
            parts[0].settings,
        )

    @cached_property
    def numerator(self) -> PathSum:
        """The paths that spell the reference."""
        return self._without(self.unfolding.ends_wrong)

    @property
    def competitors(self) -> PathSum:
        """The paths that do not, in a contest of one utterance."""
        return self._without(self.unfolding.ends_right)

    def denominator(self, boosts: Array | float = 0.0) -> PathSum:
        """All paths, with `boosts` added to the arcs' log scores."""
        sums = forward_backward(self.lattice, self._costs - boosts)
        return PathSum(sums.log_total, sums.arcs)

    def contrast(self, wanted: PathSum, unwanted: PathSum, factor: float = 1.0) -> Weights:
        """The derivative of `factor` times the log ratio of the two totals."""
        spread = partial(Weights.from_arcs, self.lattice)
        if self.settings.cancel:  # Cancelling whole arcs first halves the work.
            return spread(factor * (wanted.arcs - unwanted.arcs))
        return Weights.joined([spread(factor * wanted.arcs), spread(-factor * unwanted.arcs)])

    def lm_slope(self, wanted: PathSum, unwanted: PathSum) -> float:
        """The derivative of that log ratio in the log of the LM scale."""
        return self.settings.lm_scale * float((unwanted.arcs - wanted.arcs) @ self.lattice.graph_cost)

    def expected_accuracy(self, lattice: Lattice, accuracy: Array) -> Outcome:
        """The mean over paths of their arcs' summed accuracies. `lattice` is this one, or a re-cut copy."""
        costs = lattice.costs(self.settings.acoustic_scale, self.settings.lm_scale)
        sums = forward_backward(lattice, costs, accuracy)
        lm_slope = -self.settings.lm_scale * float(sums.accuracy_gradient @ lattice.graph_cost)
        return Outcome(sums.expected_accuracy, Weights.from_arcs(lattice, sums.accuracy_gradient), lm_slope)

    def matching_frames(self, classes: Array) -> Array:
        """How many of each arc's frames are in the reference's class, given each transition id's class."""
        matches = classes[self.lattice.transitions] == classes[self.alignment][self.lattice.frames]
        return arc_sums(self.lattice, matches)

    def _without(self, last_arcs: Array) -> PathSum:
        origin = self.unfolding.origin
        sums = forward_backward(self.unfolding, np.where(last_arcs, np.inf, self._costs[origin]))
        return PathSum(sums.log_total, np.bincount(origin, sums.arcs, self.lattice.num_arcs))

    @cached_property
    def _costs(self) -> Array:
        return self.lattice.costs(self.settings.acoustic_scale, self.settings.lm_scale)


def arc_sums(lattice: Lattice, values: Array) -> Array:
    """Each arc's sum of the values, which go with `lattice.transitions`."""
    sums = np.concatenate(([0.0], values.cumsum()))[lattice.offsets]
    return sums[1:] - sums[:-1]
