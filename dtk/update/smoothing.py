"""I-smoothing: some frames' worth of a prior, added to the discriminative objective."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dtk.core.arrays import Array
from dtk.core.stats import Counts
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
        eta = family.mean_parameters(model.mixtures.parameters)
        return cls(family, eta, proportions, tau, variance_tau, weight_tau)

    def moved_to_ml(self, model: Trainable, counts: Counts) -> "Prior":
        """From the model to the ML estimates; only part of the way for those that rest on under 3 frames."""
        eta = self.eta + excess_of(counts, self.eta) / np.maximum(counts.occupancy, FEW_FRAMES)[:, None]
        proportions = {}
        for each in Proportions.chosen(model, "wt"):
            taken = each.counts(counts)
            proportions[each.flag] = each.values + each.excess(taken) / each.totals(taken).clip(FEW_FRAMES)
        return replace(self, eta=eta, proportions=proportions)

    @property
    def extra_tau(self) -> float:
        """How many more frames of the prior the variances get than the means."""
        return self.variance_tau - self.tau if self.family.spread else 0.0

    @cached_property
    def _mode(self) -> Array:
        return self.family.from_mean_parameters(self.eta)

    def _about_prior_means(self, parameters: Array) -> Array:
        return self.family.with_spread(self._mode, parameters)

    def eta_of_variances(self, parameters: Array) -> Array:
        """The mean parameters of the prior's variances about these means."""
        return self.family.mean_parameters(self.family.with_spread(parameters, self._mode))

    def log_density(self, model: Trainable) -> float:
        """tau (theta . eta0 - A(theta)) summed over the model: the log density, up to a constant."""
        parameters, fit = model.mixtures.parameters, self.family.expected_log_density
        total = self.tau * fit(parameters, self.eta).sum()
        if self.extra_tau:
            total += self.extra_tau * fit(self._about_prior_means(parameters), self.eta).sum()
        for each in Proportions.chosen(model, "wt"):
            total += self.weight_tau * self.proportions[each.flag] @ np.log(each.normalised(each.values))
        return float(total)

    def free_gradient(self, parameters: Array) -> Array:
        """The gradient of `log_density` in the components' free coordinates."""

        def gradient(at: Array) -> Array:
            return self.family.free_gradient(at, self.eta - self.family.mean_parameters(at))

        total, spread = self.tau * gradient(parameters), self.family.spread
        if self.extra_tau:
            total[:, spread] += self.extra_tau * gradient(self._about_prior_means(parameters))[:, spread]
        return total

    def counts_for(self, proportions: Proportions) -> Array:
        return self.weight_tau * self.proportions[proportions.flag]
