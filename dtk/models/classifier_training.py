"""Trains a classifier's HMMs in memory: Baum-Welch while the mixtures grow, then MMI or MCE."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.checks import check_not_negative, check_positive, check_range
from dtk.core.errors import DtkError
from dtk.core.stats import Counts, Stats
from dtk.core.weights import Weights
from dtk.criteria.on_classes import Margin, class_mce, class_mmi
from dtk.families.family import Family
from dtk.families.mixtures import Mixtures
from dtk.families.multinomial import Multinomial
from dtk.families.registry import FamilyName
from dtk.hmm.topology import MAX_STATES, ergodic, left_to_right
from dtk.hmm.trellis import class_transitions
from dtk.models.classifier import Classifier, add_side, check_length
from dtk.models.flat_start import flat_start
from dtk.models.hmm import Hmm
from dtk.update.ascent import Ascent, ascend
from dtk.update.ebw import Ebw
from dtk.update.minibatch import HmmSpace, Minibatches, fit_in_batches
from dtk.update.mix_up import mixed_up
from dtk.update.ml import Ml, ml_update

log = logging.getLogger(__name__)
Shape = Literal["left-to-right", "ergodic"]
Criterion = Literal["ml", "mmi", "mce"]
MAX_COMPONENTS = 10_000
# Symbols need their own defaults: most are rare in any one state, and a soft contest overfits them.
_PRIOR_COUNT, _SYMBOL_PRIOR_COUNT = 0.0, 20.0
_LEAD, _SYMBOL_LEAD = 3.0, 10.0


@dataclass(frozen=True)
class Generative:
    """The classes' HMMs, and their maximum-likelihood training."""

    family: Annotated[FamilyName, "The distribution that states emit from."] = "diag"
    topology: Annotated[Shape, "States in a row, or in any order."] = "left-to-right"
    num_states: Annotated[int, "States in each class's HMM."] = 3
    num_components: Annotated[int, "Mixture components in each state, where the data allow."] = 1
    num_symbols: Annotated[int | None, "For multinomial: symbols are below this (default: as seen)."] = None
    ml_iters: Annotated[int, "Baum-Welch iterations; the mixtures grow during the first half."] = 10
    variance_floor: Annotated[float, "Least variance, as a share of the whole data's."] = 0.01
    prior_count: Annotated[
        float | None, "Frames of the whole data added to each component (0; multinomial: 20)."
    ] = None

    def __post_init__(self) -> None:
        check_range(1, MAX_STATES, num_states=self.num_states)
        check_range(1, MAX_COMPONENTS, num_components=self.num_components)
        check_not_negative(ml_iters=self.ml_iters)
        self.update()

    @property
    def min_frames(self) -> int:
        return self.num_states if self.topology == "left-to-right" else 1

    def check(self, family: Family, feats: Array) -> None:
        """Raise UnusableUtterance for a sequence that cannot be trained on."""
        check_length(feats, self.min_frames)
        family.check(feats)

    def update(self, mix_up: int = 0) -> Ml:
        usual = _SYMBOL_PRIOR_COUNT if self.family == Multinomial.name else _PRIOR_COUNT
        prior_count = usual if self.prior_count is None else self.prior_count
        return Ml(variance_floor=self.variance_floor, prior_count=prior_count, mix_up=mix_up, power=0)


@dataclass(frozen=True)
class Discriminative:
    """What follows maximum likelihood."""

    criterion: Annotated[Criterion, "What to optimise; ml stops after Baum-Welch."] = "mmi"
    acoustic_scale: Annotated[float | None, "Scale on the classes' log scores (default: from the data)."] = (
        None
    )
    slope: Annotated[float, "For mce: the slope of the sigmoid."] = 1.0
    prior_power: Annotated[float, "Raise the classes' priors to this power, like an LM weight."] = 1.0
    ascent: Ascent = Ascent(num_iters=3, ebw=Ebw(tau=50, update_flags="mw"))
    lead: Annotated[float | None, "The best class's median lead at the default scale (3; symbols: 10)."] = (
        None
    )
    num_batches: Annotated[int, "For gpd: split each iteration into this many steps, and average them."] = 1
    margin: Margin = 0.0

    def __post_init__(self) -> None:
        check_positive(acoustic_scale=self.acoustic_scale, slope=self.slope, lead=self.lead)
        check_positive(num_batches=self.num_batches)
        if self.num_batches > 1 and self.ascent.optimiser != "gpd":
            raise DtkError("--num-batches needs --optimiser=gpd")
        check_not_negative(margin=self.margin)
        check_range(0, 30, prior_power=self.prior_power)


def train_ml(
    batch: Batch, labels: Array, classes: Sequence[str], family: Family, settings: Generative = Generative()
) -> Classifier[Hmm]:
    """Each sequence must pass `settings.check`. Labels index `classes`."""
    counts = np.bincount(labels, minlength=len(classes))
    if len(classes) < 2:
        raise DtkError("a classifier needs at least two classes, but there is only one class")
    if not counts.all():
        raise DtkError(f"the class {classes[int(counts.argmin())]} has no usable sequence")
    model = _first_model(batch, labels, len(classes), family, settings)
    classifier = Classifier(model, tuple(classes), counts / len(labels))
    for number in range(1, settings.ml_iters + 1):
        stats = classifier.ml_stats(batch, labels)
        log.info("ml iteration %d: log-likelihood %.4f per frame", number, stats.objective_per_frame)
        size = round(settings.num_components ** min(1, number / max(settings.ml_iters // 2, 1)))
        model = ml_update(model, stats, settings.update(size * model.mixtures.num_pdfs))
        classifier = replace(classifier, model=model)
    return classifier


def _first_model(batch: Batch, labels: Array, num_classes: int, family: Family, settings: Generative) -> Hmm:
    """States in a row start from equal stretches of time; ergodic ones from splitting each class."""
    in_row = settings.min_frames
    transitions = class_transitions(left_to_right(in_row), num_classes)
    model = flat_start(transitions, family, [part.feats for _, part in batch.parts()])
    sides: dict[str, Counts] = {}
    for run, part in batch.parts():
        owners = np.repeat(np.arange(len(part)), part.lengths)
        states = (np.arange(len(owners)) - part.offsets[owners]) * in_row // part.lengths[owners]
        ids = transitions.first_ids[1 + labels[run][owners] * in_row + states]
        add_side(sides, "ml", model.score(part.feats), Weights.from_alignment(ids))
    model = ml_update(
        model, Stats(model.fingerprint, sides, {}), replace(settings.update(), update_flags="mvw")
    )
    if settings.topology == "left-to-right":
        return model
    split = mixed_up(model.mixtures, np.full(num_classes, settings.num_states), perturb_factor=0.5)
    transitions = class_transitions(ergodic(settings.num_states), num_classes)
    return Hmm(transitions, Mixtures.single(split.family, split.parameters))


def natural_scale(classifier: Classifier, batch: Batch, lead: float = _LEAD) -> float:
    """The scale, at most 1, at which the best class's median lead over the next is `lead`.

    Frames are not independent, so unscaled posteriors are all 0 or 1, and a criterion finds nothing to learn.
    """
    sample = batch.selected(np.arange(0, len(batch), 1 + len(batch) // 5000))
    scores = np.sort(classifier.log_likelihoods(sample) + np.log(classifier.priors), axis=1)
    return lead / max(float(np.median(scores[:, -1] - scores[:, -2])), lead)


def train_discriminatively(
    start: Classifier[Hmm], batch: Batch, labels: Array, settings: Discriminative = Discriminative()
) -> Classifier[Hmm]:
    *_, last = discriminative_steps(start, batch, labels, settings)
    return last


def discriminative_steps(
    start: Classifier[Hmm], batch: Batch, labels: Array, settings: Discriminative = Discriminative()
) -> Iterator[Classifier[Hmm]]:
    """The starting HMMs, with their new priors and scale, and then the classifier after each iteration."""
    start = replace(start, priors=start.priors**settings.prior_power)
    if settings.criterion == "ml":
        yield replace(start, scale=settings.acoustic_scale or start.scale)
        return
    lead = settings.lead or (_SYMBOL_LEAD if isinstance(start.model.mixtures.family, Multinomial) else _LEAD)
    start = replace(start, scale=settings.acoustic_scale or natural_scale(start, batch, lead))
    log.info("acoustic scale %.4g", start.scale)
    objective_of = class_mmi if settings.criterion == "mmi" else partial(class_mce, slope=settings.slope)
    criterion = partial(objective_of, margin=settings.margin)
    ascent, priors = settings.ascent, settings.ascent.ebw.smooth_to.replace("model", "none")

    def evaluate(model: Hmm) -> Stats:
        return replace(start, model=model).criterion_stats(batch, labels, criterion, priors)

    def sample(model: Hmm, chosen: Array) -> Stats:
        return replace(start, model=model).sample_stats(batch, labels, chosen, criterion, priors)

    if in_batches := settings.num_batches > 1:
        yield start
        schedule = Minibatches(ascent.num_iters, settings.num_batches, ascent.step_size)
        space_at = partial(HmmSpace, settings=ascent.ebw)
        iterations = fit_in_batches(start.model, space_at, sample, len(batch), schedule)
    else:
        iterations = ((each.model, each.stats) for each in ascend(start.model, evaluate, ascent))
    for number, (model, stats) in enumerate(iterations, int(in_batches)):
        objective, errors = stats.totals["objective"] / len(batch), stats.totals["errors"]
        message = "%s iteration %d: objective %.4f per sequence, %d training errors"
        log.info(message, settings.criterion, number, objective, errors)
        yield replace(start, model=model)
