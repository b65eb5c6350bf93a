"""Statistics that add across utterances and shards."""

from dataclasses import dataclass
from typing import Any

from dtk.core.arrays import Array
from dtk.core.errors import DtkError


@dataclass(frozen=True, eq=False)
class Counts:
    """Raw weighted sums from one set of frame weights."""

    components: Array  # float64 (components, statistics + 1): the sums of T(x), then the occupancy
    transitions: Array  # float64 (transition ids + 1)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.components + other.components, self.transitions + other.transitions)

    def __sub__(self, other: "Counts") -> "Counts":
        return Counts(self.components - other.components, self.transitions - other.transitions)

    @property
    def occupancy(self) -> Array:
        return self.components[:, -1]


@dataclass(frozen=True, eq=False)
class Stats:
    """Everything that an update needs from the data. It holds no prior and no smoothing.

    `sides` has "ml" for the reference's posteriors; "num" and "den" for a criterion's positive and negative
    weights, both as positive sums; and "mmi_num" and "mmi_den" when MMI is wanted as a prior.
    `totals` has "objective" (a sum over utterances; more is better), "frames", "utterances" and tallies.
    """

    fingerprint: str  # of the model that was scored
    sides: dict[str, Counts]
    totals: dict[str, float]

    def __add__(self, other: "Stats") -> "Stats":
        if other.fingerprint != self.fingerprint:
            raise DtkError("the statistics come from different models")
        return Stats(self.fingerprint, _added(self.sides, other.sides), _added(self.totals, other.totals))

    @property
    def objective_per_frame(self) -> float:
        return self.totals["objective"] / self.totals["frames"]


def _added(left: dict[str, Any], right: dict[str, Any]) -> dict[str, Any]:
    return left | {name: left[name] + value if name in left else value for name, value in right.items()}
