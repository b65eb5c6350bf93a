"""Extended Baum-Welch: one growth-transform step on a model, from any criterion's statistics."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal

from dtk.core.arrays import Array
from dtk.core.checks import check_letters, check_not_negative
from dtk.core.stats import Counts, Stats
from dtk.families.blocks import in_blocks
from dtk.update.growth import choose_d, growth_transform
from dtk.update.proportions import Proportions, rebuilt
from dtk.update.smoothing import Prior
from dtk.update.trainable import Model, Trainable, excess_of, side


@dataclass(frozen=True)
class Ebw:
    """Settings of a discriminative update. The gradient methods use them too."""

    E: Annotated[float, "Each D is at least this many times its denominator occupancy."] = 2.0
    tau: Annotated[float, "I-smoothing: frames of the prior added to each component."] = 100.0
    variance_tau: Annotated[float | None, "The same for the variances, if it differs from --tau."] = None
    weight_tau: Annotated[float, "The same for each pdf's weights and each state's transitions."] = 10.0
    smooth_to: Annotated[
        Literal["model", "ml", "mmi"], "The prior: the current model, or its ML or MMI re-estimate."
    ] = "model"
    update_flags: Annotated[str, "What to update: means, variances, weights, transitions (mvwt)."] = "mvw"

    def __post_init__(self) -> None:
        check_letters("mvwt", update_flags=self.update_flags)
        check_not_negative(E=self.E, tau=self.tau, variance_tau=self.variance_tau, weight_tau=self.weight_tau)


def ebw_update(model: Model, stats: Stats, settings: Ebw = Ebw(), step: float = 1.0) -> Model:
    """The model after one step, from the statistics' "num" and "den" sides. `step` (to 1) shortens it."""
    num, den = side(model, stats, "num"), side(model, stats, "den")
    return _grown(model, num, den, prior_of(model, stats, settings), settings, step)


def prior_of(model: Trainable, stats: Stats, settings: Ebw) -> Prior:
    """The prior that the settings ask for. The MMI estimate is itself smoothed: to ML, if that is there."""
    variance_tau = settings.tau if settings.variance_tau is None else settings.variance_tau
    prior = Prior.at(model, settings.tau, variance_tau, settings.weight_tau)
    if settings.smooth_to == "ml" or (settings.smooth_to == "mmi" and "ml" in stats.sides):
        prior = prior.moved_to_ml(model, side(model, stats, "ml"))
    if settings.smooth_to == "mmi":
        num, den = side(model, stats, "mmi_num"), side(model, stats, "mmi_den")
        mmi = _grown(model, num, den, prior, settings, 1.0)
        return replace(
            prior,
            eta=prior.family.mean_parameters(mmi.mixtures.parameters),
            proportions={each.flag: each.values for each in Proportions.chosen(mmi, "wt")},
        )
    return prior


def _grown(model: Model, num: Counts, den: Counts, prior: Prior, settings: Ebw, step: float) -> Model:
    proportions = {}
    for old in Proportions.chosen(model, settings.update_flags):
        counts = old.counts(num) - old.counts(den) + prior.counts_for(old)
        count, excess = old.totals(counts), old.excess(counts)
        d = choose_d(old.stiffness(excess) - count, old.totals(old.counts(den)), settings.E)
        proportions[old.flag] = old.normalised(growth_transform(old.values, excess, count, d, step))
    grow = partial(_grown_components, prior=prior, settings=settings, step=step)
    parameters = in_blocks(grow, model.mixtures.parameters, num.components, den.components, prior.eta)
    return rebuilt(model, parameters, proportions)


def _grown_components(
    old: Array, num: Array, den: Array, prior_eta: Array, *, prior: Prior, settings: Ebw, step: float
) -> Array:
    family, flags = prior.family, settings.update_flags
    # Means alone are valid anywhere, so only n + D > 0 binds them.
    unbounded = family.spread and "v" not in flags
    eta = family.mean_parameters(old)

    def estimate(excess: Array, count: Array) -> Array:
        smallest = -count if unbounded else family.smallest_d(old, excess, count)
        d = choose_d(smallest, den[:, -1], settings.E)
        return family.from_mean_parameters(growth_transform(eta, excess, count[:, None], d[:, None], step))

    excess = excess_of(num - den, eta) + prior.tau * (prior_eta - eta)
    count = num[:, -1] - den[:, -1] + prior.tau
    new = estimate(excess, count)
    if prior.extra_tau and "v" in flags:
        # The extra frames have the prior's variances but the old means, which they must not pull.
        extra = family.with_spread(old, family.from_mean_parameters(prior_eta))
        excess += prior.extra_tau * (family.mean_parameters(extra) - eta)
        variances = estimate(excess, count + prior.extra_tau)
        new = family.with_spread(new, variances) if "m" in flags else variances
    return family.restricted(old, new, flags)
