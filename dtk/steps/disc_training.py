"""Discriminative training over files: make the competitors, then accumulate, sum and update."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from dtk.core.checks import check_range, require
from dtk.criteria import on_graphs, on_search
from dtk.criteria.settings import CriterionSettings
from dtk.models.files import read_hmm
from dtk.steps.competitors import Competitors, accumulator
from dtk.steps.online_training import online_iterations
from dtk.steps.system import System
from dtk.steps.trials import Trials
from dtk.steps.workbench import Aligned, Workbench
from dtk.update.ascent import Ascent, ascend
from dtk.update.ebw import Ebw

_DISGUISE, _ADAPTED_DISGUISE = 0.7, 0.4


@dataclass(frozen=True)
class Discrimination:
    objective: CriterionSettings = CriterionSettings(
        "bmmi", acoustic_scale=0.08, boost=0.2, silence_weight=0.5, priors="none"
    )
    competitors: Competitors = Competitors()
    ascent: Ascent = Ascent(num_iters=4, ebw=Ebw(E=1.5, tau=50.0, variance_tau=600.0, update_flags="mv"))
    perturb: Annotated[
        bool | None,
        "Train on speed-perturbed copies of the audio too; by default, unless the denominator is words.",
    ] = None
    disguise: Annotated[
        float | None,
        "With --denominator=both: move each utterance this share of the way to another speaker's voice; "
        f"by default {_DISGUISE}, or {_ADAPTED_DISGUISE} in an adapted system.",
    ] = None

    def __post_init__(self) -> None:
        check_range(0, 1, disguise=self.disguise or 0)

    def chosen(self, text: Path) -> "Discrimination":
        """With the choices that were left open made for these transcripts."""
        criterion, ebw = self.objective, self.ascent.ebw
        asked = criterion.n_best or criterion.drop_frames or self.competitors.regenerate_every
        needs_lattices = criterion.criterion not in on_graphs.CRITERIA or "t" in ebw.update_flags or asked
        online = (
            self.ascent.optimiser == "ebw"
            and criterion.criterion in on_search.CRITERIA
            and not needs_lattices
        )
        competitors = self.competitors.chosen(
            text, "both" if online else "words" if needs_lattices else "phones"
        )
        require(
            online or competitors.denominator != "both",
            "denominator",
            f"phones or words, as both is only for EBW on the emissions, by {' or '.join(on_search.CRITERIA)}, "
            "without --n-best, --drop-frames or --regenerate-every",
        )
        if ebw.smooth_to != "model" and criterion.priors != "mmi":
            criterion = replace(criterion, priors=ebw.smooth_to)
        perturb = competitors.denominator != "words" if self.perturb is None else self.perturb
        return replace(self, objective=criterion, competitors=competitors, perturb=perturb)


def iterations(
    bench: Workbench, system: System, start: Aligned, settings: Discrimination
) -> Iterator[dict[str, Any]]:
    """Write 0.mdl, the parent's, and each later model, and yield their figures. The settings are `chosen`."""
    training = bench, system, start, settings.objective, settings.competitors, settings.ascent
    if settings.competitors.denominator != "both":
        return _whole_iterations(*training)
    usual = _ADAPTED_DISGUISE if start.transforms else _DISGUISE
    return online_iterations(*training, usual if settings.disguise is None else settings.disguise)


def _whole_iterations(
    bench: Workbench,
    system: System,
    start: Aligned,
    criterion: CriterionSettings,
    competitors: Competitors,
    ascent: Ascent,
) -> Iterator[dict[str, Any]]:
    """Each step is on all the data, and raises the objective."""
    span = competitors.denominator == "words" and competitors.regenerate_every
    trials, model, done = Trials(bench), read_hmm(system.model), 0
    while True:
        accumulate = accumulator(
            bench, system, start, criterion, competitors, "t" in ascent.ebw.update_flags, done
        )
        steps = min(span or ascent.num_iters, ascent.num_iters - done)
        for step in ascend(model, trials.evaluator(accumulate), replace(ascent, num_iters=steps)):
            if step.number or not done:
                system = replace(system, model=trials.written(f"{done + step.number}.mdl", step.model))
                yield {
                    "iteration": done + step.number,
                    "objective": step.objective,
                    "backoffs": step.backoffs,
                }
        model, done = step.model, done + step.number
        if step.number < steps or done == ascent.num_iters:
            return
