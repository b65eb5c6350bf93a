"""A model as an unconstrained vector, for gradient methods on the statistics that EBW uses."""

from typing import Generic

import numpy as np

from dtk.core.arrays import Array
from dtk.core.stats import Stats
from dtk.families.blocks import in_blocks
from dtk.update.ebw import Ebw, prior_of
from dtk.update.proportions import Proportions, rebuilt
from dtk.update.trainable import Model, excess_of, side

_LEAST_FRAMES = 10.0  # Added to each curvature: unlike EBW, a gradient step has no Dmin to hold it back.


class Coordinates(Generic[Model]):
    """Moves from a starting model: in means, log variances, logits and so on, so that none is constrained.

    Each coordinate is scaled by its Fisher information times the n + D that EBW would use. So they are all
    about equally curved, and a gradient step of size 1 resembles an EBW step.
    """

    def __init__(self, start: Model, stats: Stats, settings: Ebw) -> None:
        self._start, self._flags = start, settings.update_flags
        self.prior = prior = prior_of(start, stats, settings)
        num, den = side(start, stats, "num"), side(start, stats, "den")
        family, parameters = start.mixtures.family, start.mixtures.parameters
        den_share = max(settings.E - 1, 0)

        taus, chosen = np.full(family.size, prior.tau), np.full(family.size, "m" in self._flags)
        if family.spread:
            taus[family.spread], chosen[family.spread] = prior.variance_tau, "v" in self._flags
        frames = (num.occupancy + den_share * den.occupancy + _LEAST_FRAMES)[:, None] + taus
        free, scales = [family.free(parameters)], [chosen * family.free_scale(parameters) / np.sqrt(frames)]
        for each in Proportions.chosen(start, self._flags):
            frames = each.totals(each.counts(num) + den_share * each.counts(den)) + prior.weight_tau
            free.append(np.log(each.values))
            scales.append((frames * each.values + _LEAST_FRAMES) ** -0.5)
        self._origin, self._scale = np.concatenate(free, axis=None), np.concatenate(scales, axis=None)
        self._cuts = np.cumsum([block.size for block in free])

    @property
    def size(self) -> int:
        return len(self._origin)

    def model(self, vector: Array) -> Model:
        """Raises InvalidParameters if the vector is so long that they overflow."""
        mixtures = self._start.mixtures
        free, *logits = np.split(self._origin + self._scale * vector, self._cuts[:-1])
        with np.errstate(all="ignore"):
            parameters = mixtures.family.from_free(free.reshape(mixtures.parameters.shape))
        proportions = {
            each.flag: each.normalised(np.exp(values.clip(-40, 40)))
            for each, values in zip(Proportions.chosen(self._start, self._flags), logits)
        }
        return rebuilt(self._start, parameters, proportions)

    def gradient(self, model: Model, stats: Stats) -> Array:
        """The gradient, at `model`, of the objective over the acoustic scale plus the prior's log density."""
        family, parameters = model.mixtures.family, model.mixtures.parameters
        difference = side(model, stats, "num") - side(model, stats, "den")

        def of_components(at: Array, sums: Array, prior_eta: Array) -> Array:
            data = family.free_gradient(at, excess_of(sums, family.mean_parameters(at)))
            return data + self.prior.free_gradient(at, prior_eta)

        blocks = [in_blocks(of_components, parameters, difference.components, self.prior.eta)]
        for each in Proportions.chosen(model, self._flags):
            blocks.append(each.excess(each.counts(difference) + self.prior.counts_for(each)))
        return self._scale * np.concatenate(blocks, axis=None)


def gradient_update(model: Model, stats: Stats, settings: Ebw = Ebw(), step: float = 1.0) -> Model:
    """One step of generalised probabilistic descent (GPD)."""
    coordinates = Coordinates(model, stats, settings)
    return coordinates.model(step * coordinates.gradient(model, stats))
