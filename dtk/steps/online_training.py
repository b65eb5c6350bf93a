"""Discriminative training against phones and words in turn, with an update after each sample of the data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from dtk.core.checks import check_not_negative, check_positive, check_range
from dtk.criteria.settings import CriterionSettings
from dtk.models.files import read_hmm
from dtk.models.hmm import Hmm
from dtk.stages.discriminative.acc_lattice_free import acc_lattice_free
from dtk.stages.discriminative.acc_search import acc_search
from dtk.steps.competitors import PHONE_ORDER, Competitors, phone_graph, word_graph
from dtk.steps.disguises import SAMPLE_SHARE, disguised_samples
from dtk.steps.system import System
from dtk.steps.trials import Trials
from dtk.steps.workbench import Aligned, Workbench
from dtk.update.ascent import Ascent
from dtk.update.ebw import Ebw, ebw_update

_MEMORY = 0.8  # What an update leaves of the running mean, which averages the samples' noise away.
_DISGUISE, _ADAPTED_DISGUISE = 0.7, 0.5


@dataclass(frozen=True)
class Online:
    disguise: Annotated[
        float | None,
        "For both: move each utterance this share of the way to another speaker's voice; "
        f"by default {_DISGUISE}, or {_ADAPTED_DISGUISE} in an adapted system.",
    ] = None
    phone_scale: Annotated[float, "For both: the acoustic scale against phones."] = 0.13
    phone_boost: Annotated[float, "For both: bmmi's boost against phones."] = 0.5

    def __post_init__(self) -> None:
        check_range(0, 1, disguise=self.disguise or 0)
        check_positive(phone_scale=self.phone_scale)
        check_not_negative(phone_boost=self.phone_boost)


def online_iterations(
    bench: Workbench,
    system: System,
    start: Aligned,
    criterion: CriterionSettings,
    competitors: Competitors,
    ascent: Ascent,
    online: Online,
) -> Iterator[dict[str, Any]]:
    """Write 0.mdl, the parent's, and the running mean after each round of updates, and yield their figures.

    A row's objective is the latest model's on the next sample, against phones.
    """
    usual = _ADAPTED_DISGUISE if start.transforms else _DISGUISE
    samples = disguised_samples(bench, system, start, usual if online.disguise is None else online.disguise)
    run, trials = bench.run, Trials(bench)
    phones, words = phone_graph(bench, system, start, PHONE_ORDER), word_graph(bench, system, competitors)

    # One alignment against sums over alignments would spend the steps on sharpening boundaries.
    for_words = replace(criterion, numerator="graph")
    for_phones = replace(for_words, acoustic_scale=online.phone_scale, boost=online.phone_boost)
    # Errors are counted against the parent's alignments of the undisguised speech, which do not drift.
    options = {"alignments": start.ali, "lang": system.lang}

    def against_phones(feats: str, name: str, model: Path) -> Path:
        inputs = model, feats, start.graphs, phones
        return run.stats(name, acc_lattice_free, *inputs, settings=for_phones, **options)

    def against_words(feats: str, name: str, model: Path) -> Path:
        inputs = model, feats, start.graphs, words
        search = {"beams": competitors.beams, "lattice_beam": competitors.lattice_beam}
        return run.stats(name, acc_search, *inputs, settings=for_words, **options, **search)

    model = mean = read_hmm(system.model)
    for number in count():
        for turn, accumulate in enumerate((against_phones, against_phones, against_words)):
            stats = trials.evaluate(partial(accumulate, next(samples)), model)
            if not turn:
                trials.written(f"{number}.mdl", mean)
                yield {"iteration": number, "objective": stats.objective_per_frame, "backoffs": 0}
                if number == ascent.num_iters:
                    return
            model = ebw_update(model, stats, _for_a_sample(ascent.ebw))
            mean = _between(mean, model, 1 - _MEMORY)


def _for_a_sample(ebw: Ebw) -> Ebw:
    """The priors count in frames of the whole data."""
    priors = {name: getattr(ebw, name) for name in ("tau", "variance_tau", "weight_tau")}
    return replace(ebw, **{name: value and value * SAMPLE_SHARE for name, value in priors.items()})


def _between(old: Hmm, new: Hmm, share: float) -> Hmm:
    ours, theirs = old.mixtures, new.mixtures
    parameters = ours.parameters + share * (theirs.parameters - ours.parameters)
    weights = ours.weights + share * (theirs.weights - ours.weights)
    return replace(old, mixtures=replace(ours, parameters=parameters, weights=weights))
