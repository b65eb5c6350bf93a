"""Turns an HMM classifier into an HCRF or an MEMM, and trains that in memory."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, TypeVar

import numpy as np

from dtk.core.arrays import Array, spans
from dtk.core.batch import Batch
from dtk.core.checks import check_not_negative
from dtk.core.stats import Stats
from dtk.criteria.on_classes import Margin, class_mmi
from dtk.infer.search import Beams, search
from dtk.infer.search_graph import SearchGraph
from dtk.models.classifier import Classifier
from dtk.models.classifier_training import natural_scale
from dtk.models.hcrf import Hcrf
from dtk.models.hmm import Hmm
from dtk.models.loglinear import Start
from dtk.models.memm import Memm, MemmStart
from dtk.models.memm_stats import memm_stats
from dtk.update.conditional import Fitting, WeightSpace, fit
from dtk.update.minibatch import Minibatches, fit_in_batches

log = logging.getLogger(__name__)
Model = TypeVar("Model", Hcrf, Memm)
_NO_PRUNING = Beams(1e9, 2**30, 0)


@dataclass(frozen=True)
class Schedule:
    """Mini-batches, and then L-BFGS."""

    minibatches: Minibatches = Minibatches()
    fitting: Fitting = Fitting(num_iters=0)


@dataclass(frozen=True)
class HcrfTraining:
    start: Start = Start(sharpness=0.3)
    acoustic_scale: Annotated[float | None, "Scale on the classes' log scores (default: from the data)."] = (
        None
    )
    margin: Margin = 3.0
    schedule: Schedule = Schedule()

    def __post_init__(self) -> None:
        check_not_negative(margin=self.margin)


@dataclass(frozen=True)
class MemmTraining:
    start: MemmStart = MemmStart()
    schedule: Schedule = Schedule(Minibatches(num_epochs=4))


def hcrf_classifier(
    parent: Classifier[Hmm], batch: Batch, labels: Array, settings: HcrfTraining = HcrfTraining()
) -> Classifier[Hcrf]:
    """Conditional maximum likelihood. Every sequence must pass `parent.check`."""
    scale = natural_scale(parent, batch) if settings.acoustic_scale is None else settings.acoustic_scale
    priors = parent.priors**settings.start.sharpness
    start = Classifier(
        Hcrf.from_hmm(parent.model, settings.start), parent.classes, priors / priors.sum(), scale
    )

    criterion = partial(class_mmi, margin=settings.margin)

    def evaluate(model: Hcrf, chosen: Array) -> Stats:
        return replace(start, model=model).sample_stats(batch, labels, chosen, criterion)

    return replace(start, model=_trained(start.model, evaluate, len(batch), settings.schedule))


def memm_classifier(
    parent: Classifier[Hmm], batch: Batch, labels: Array, settings: MemmTraining = MemmTraining()
) -> Classifier[Memm]:
    """Train on the parent's alignments. Every sequence must pass `parent.check`."""
    alignment = class_alignment(parent, batch, labels)
    counts = np.bincount(alignment, minlength=len(parent.model.pdfs))

    def evaluate(model: Memm, chosen: Array) -> Stats:
        part = batch.selected(chosen)
        path = alignment[spans(batch.offsets[chosen], part.lengths)]
        return aligned_stats(model, part, path)

    model = _trained(
        Memm.from_hmm(parent.model, counts, settings.start), evaluate, len(batch), settings.schedule
    )
    return Classifier(model, parent.classes, parent.priors)


def aligned_stats(model: Memm, batch: Batch, alignment: Array) -> Stats:
    """`memm_stats`, some thousands of frames at a time."""
    first, *rest = (
        memm_stats(model, part, alignment[batch.offsets[run.start] : batch.offsets[run.stop]])
        for run, part in batch.parts()
    )
    return sum(rest, first)


def class_alignment(classifier: Classifier, batch: Batch, labels: Array) -> Array:
    """Each sequence's best path through its own class's HMM, end to end."""
    model = classifier.model
    graphs = [
        SearchGraph(classifier.hmms.graph(label), model.pdfs) for label in range(len(classifier.classes))
    ]
    sequences = np.split(batch.feats, batch.offsets[1:-1])
    paths = (
        search(graphs[label], model.score(feats), _NO_PRUNING, 1.0) for feats, label in zip(sequences, labels)
    )
    return np.concatenate([path.transitions for path in paths])


def _trained(model: Model, evaluate: Callable[[Model, Array], Stats], size: int, schedule: Schedule) -> Model:
    if schedule.minibatches.num_epochs:
        space_at = partial(WeightSpace, l2=schedule.fitting.l2)
        epochs = fit_in_batches(model, space_at, evaluate, size, schedule.minibatches)
        for number, (averaged, met) in enumerate(epochs, 1):
            log.info("epoch %d: objective %.5f per frame", number, met.objective_per_frame)
            model = averaged
    if schedule.fitting.num_iters:
        for each in fit(model, lambda tried: evaluate(tried, np.arange(size)), schedule.fitting):
            log.info("L-BFGS iteration %d: objective %.5f per frame", each.number, each.objective)
        model = each.model
    return model
