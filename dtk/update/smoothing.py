"""I-smoothing: some frames' worth of a prior, added to the discriminative objective."""

from dataclasses import dataclass, replace

import numpy as np

from dtk.core.arrays import Array
from dtk.core.stats import Counts
from dtk.families.blocks import in_blocks
from dtk.families.family import Family
from dtk.update.proportions import Proportions
from dtk.update.trainable import FEW_FRAMES, Trainable, excess_of


@dataclass(frozen=True, eq=False)
class Prior:
    """Where smoothing pulls, and how hard, in frames. Its log density is in units of frame scores."""

    family: Family  # in whose coordinates eta is
    eta: Array
    proportions: dict[str, Array]  # by flag: w and t
    tau: float
    variance_tau: float
    weight_tau: float

    @classmethod
    def at(cls, model: Trainable, tau: float, variance_tau: float, weight_tau: float) -> "Prior":
        """The prior whose mode is the model."""
        family = model.mixtures.family
        proportions = {each.flag: each.values for each in Proportions.chosen(model, "wt")}
        eta = in_blocks(family.mean_parameters, model.mixtures.parameters)
        return cls(family, eta, proportions, tau, variance_tau, weight_tau)

    def moved_to_ml(self, model: Trainable, counts: Counts) -> "Prior":
        """From the model to the ML estimates; only part of the way for those that rest on under 3 frames."""
        eta = (
            self.eta
            + excess_of(counts.components, self.eta) / np.maximum(counts.occupancy, FEW_FRAMES)[:, None]
        )
        proportions = {}
        for each in Proportions.chosen(model, "wt"):
            taken = each.counts(counts)
            proportions[each.flag] = each.values + each.excess(taken) / each.totals(taken).clip(FEW_FRAMES)
        return replace(self, eta=eta, proportions=proportions)

    @property
    def extra_tau(self) -> float:
        """How many more frames of the prior the variances get than the means."""
        return self.variance_tau - self.tau if self.family.spread else 0.0

    def log_density(self, model: Trainable) -> float:
        """tau (theta . eta0 - A(theta)) summed over the model: the log density, up to a constant."""

        def of_components(parameters: Array, eta: Array) -> Array:
            total = self.tau * self.family.expected_log_density(parameters, eta)
            if self.extra_tau:
                total += self.extra_tau * self.family.expected_log_density(
                    self._at_prior_means(parameters, eta), eta
                )
            return total

        total = in_blocks(of_components, model.mixtures.parameters, self.eta).sum()
        for each in Proportions.chosen(model, "wt"):
            total += self.counts_for(each) @ np.log(each.normalised(each.values))
        return float(total)

    def free_gradient(self, parameters: Array, eta: Array) -> Array:
        """The gradient of `log_density` in some components' free coordinates, given their rows of `eta`."""

        def gradient(at: Array) -> Array:
            return self.family.free_gradient(at, eta - self.family.mean_parameters(at))

        total, spread = self.tau * gradient(parameters), self.family.spread
        if self.extra_tau:
            total[:, spread] += self.extra_tau * gradient(self._at_prior_means(parameters, eta))[:, spread]
        return total

    def counts_for(self, proportions: Proportions) -> Array:
        return self.weight_tau * self.proportions[proportions.flag]

    def _at_prior_means(self, parameters: Array, eta: Array) -> Array:
        return self.family.with_spread(self.family.from_mean_parameters(eta), parameters)
