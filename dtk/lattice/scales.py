"""How a lattice's two costs make one."""

from dataclasses import dataclass
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.checks import check_finite
from dtk.core.lattice import Lattice


@dataclass(frozen=True)
class Scales:
    acoustic_scale: Annotated[float, "Scale on acoustic costs."] = 0.1
    lm_scale: Annotated[float, "Scale on graph costs."] = 1.0
    word_ins_penalty: Annotated[float, "Cost added for each word."] = 0.0

    def __post_init__(self) -> None:
        check_finite(**vars(self))

    def costs(self, lattice: Lattice) -> Array:
        costs = lattice.costs(self.acoustic_scale, self.lm_scale)
        return costs + self.word_ins_penalty * (lattice.word != 0) if self.word_ins_penalty else costs
