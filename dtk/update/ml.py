"""The M step of Baum-Welch, for any family: each mean parameter becomes its statistic's average."""

import logging
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array, offsets_of
from dtk.core.checks import check_letters, check_not_negative, check_positive, check_range
from dtk.core.errors import DtkError
from dtk.core.stats import Counts, Stats
from dtk.families.blocks import in_blocks
from dtk.families.mixtures import Mixtures
from dtk.hmm.transitions import Transitions
from dtk.update.mix_up import mixed_up, target_sizes
from dtk.update.proportions import Proportions, with_probabilities
from dtk.update.trainable import FEW_FRAMES, Model, Trainable, side

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ml:
    """Settings of the maximum-likelihood update."""

    update_flags: Annotated[str, "What to update: means, variances, weights, transitions."] = "mvwt"
    variance_floor: Annotated[float, "Least variance, as a share of the whole data's."] = 0.001
    prior_count: Annotated[float, "Add this many frames of the whole data to each component."] = 0.0
    min_gaussian_occupancy: Annotated[float, "Remove a component that has fewer frames."] = 10.0
    mix_up: Annotated[int, "Split components until the model has this many."] = 0
    power: Annotated[float, "Share components among pdfs by their occupancy to this power."] = 0.2
    min_count: Annotated[float, "Leave at least this many frames per component when splitting."] = 20.0
    perturb_factor: Annotated[float, "Move split means by this many standard deviations."] = 0.2
    transition_floor: Annotated[float, "Least transition probability."] = 0.01
    transition_min_count: Annotated[float, "Keep the transitions of a state with fewer frames."] = 5.0

    def __post_init__(self) -> None:
        check_letters("mvwt", update_flags=self.update_flags)
        check_not_negative(**{name: value for name, value in vars(self).items() if name != "update_flags"})
        check_positive(variance_floor=self.variance_floor)
        check_range(0, 1, power=self.power)


def ml_update(model: Model, stats: Stats, settings: Ml = Ml()) -> Model:
    """The model re-estimated from the statistics' "ml" side, and then mixed up."""
    counts = side(model, stats, "ml")
    if not counts.occupancy.sum() > 0:
        raise DtkError("the statistics hold no frames")
    mixtures = _estimate_mixtures(model.mixtures, counts, settings)
    if settings.mix_up > mixtures.num_components:
        occupancy = model.mixtures.pdf_sums(counts.occupancy)
        sizes = target_sizes(mixtures.sizes, occupancy, settings.mix_up, settings.power, settings.min_count)
        mixtures = mixed_up(mixtures, sizes, settings.perturb_factor)
    return model.with_parameters(_estimate_transitions(model, counts, settings), mixtures)


def _estimate_mixtures(old: Mixtures, counts: Counts, settings: Ml) -> Mixtures:
    family, flags = old.family, settings.update_flags
    if not set(flags) & set("mvw"):
        return old
    total = counts.components.sum(axis=0)
    pooled = total / total[-1]
    least = max(settings.min_gaussian_occupancy, 1e-10)
    seen_pdfs = old.pdf_sums(counts.occupancy) >= min(least, FEW_FRAMES)
    if unseen := np.count_nonzero(~seen_pdfs):
        log.info("%d of %d pdfs have too few frames and are unchanged", unseen, old.num_pdfs)
    seen = seen_pdfs[old.owners]
    sums, estimated = _with_survivors(old, counts.components, seen & (counts.occupancy >= least), seen_pdfs)

    def estimate(parameters: Array, sums: Array, chosen: Array) -> Array:
        smoothed = sums[chosen] + settings.prior_count * pooled
        estimates = family.floored(smoothed[:, :-1] / smoothed[:, -1:], pooled[:-1], settings.variance_floor)
        result = parameters.copy()
        result[chosen] = family.restricted(parameters[chosen], estimates, flags)
        return result

    parameters = in_blocks(estimate, old.parameters, sums, estimated)
    if "w" not in flags:  # Removing a component would change the weights.
        return Mixtures(family, parameters, old.weights, old.offsets)
    kept = estimated | ~seen
    weights = np.where(estimated, sums[:, -1], old.weights * ~seen)
    weights /= old.pdf_sums(weights)[old.owners]
    return Mixtures(family, parameters[kept], weights[kept], offsets_of(np.bincount(old.owners[kept])))


def _with_survivors(mixtures: Mixtures, sums: Array, enough: Array, seen_pdfs: Array) -> tuple[Array, Array]:
    """Where no component of a seen pdf has enough frames, its heaviest takes them all."""
    starved = np.flatnonzero(seen_pdfs & (np.bincount(mixtures.owners, enough) == 0))
    if len(starved):
        sums, enough = sums.copy(), enough.copy()
    for pdf in starved:
        first, end = mixtures.offsets[pdf : pdf + 2]
        heaviest = first + sums[first:end, -1].argmax()
        sums[heaviest], enough[heaviest] = sums[first:end].sum(axis=0), True
    return sums, enough


def _estimate_transitions(model: Trainable, counts: Counts, settings: Ml) -> Transitions:
    if "t" not in settings.update_flags:
        return model.transitions
    old = Proportions.of(model, "t")
    taken = old.counts(counts)
    seen = old.totals(taken) >= max(settings.transition_min_count, 1e-10)
    values = old.normalised(np.where(seen, taken, old.values))
    for _ in range(3):  # Normalising undoes a little of the flooring.
        values = old.normalised(np.maximum(values, max(settings.transition_floor, 1e-20)))
    return with_probabilities(model.transitions, np.where(seen, values, old.values))
