"""Discriminative training against phones and words in turn, with an update after each sample of the data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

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

_MEMORY = 0.7  # What an update leaves of the running mean, which averages the samples' noise away.


def online_iterations(
    bench: Workbench,
    system: System,
    start: Aligned,
    criterion: CriterionSettings,
    competitors: Competitors,
    ascent: Ascent,
    disguise: float,
) -> Iterator[dict[str, Any]]:
    """Write 0.mdl, the parent's, and the running mean after each round of updates, and yield their figures.

    A row's objective is the latest model's on the next sample, against phones.
    """
    run, trials, samples = bench.run, Trials(bench), disguised_samples(bench, system, start, disguise)
    phones, words = phone_graph(bench, system, start, PHONE_ORDER), word_graph(bench, system, competitors)

    # One alignment against sums over alignments would spend the steps on sharpening boundaries.
    options: dict[str, Any] = {"settings": replace(criterion, numerator="graph"), "lang": system.lang}
    search = {"beams": competitors.beams, "lattice_beam": competitors.lattice_beam}

    def against_phones(feats: str, name: str, model: Path) -> Path:
        return run.stats(name, acc_lattice_free, model, feats, start.graphs, phones, **options)

    def against_words(feats: str, name: str, model: Path) -> Path:
        return run.stats(name, acc_search, model, feats, start.graphs, words, **options, **search)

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
