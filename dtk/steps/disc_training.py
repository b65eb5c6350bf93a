"""Discriminative training over files: make the competitors, then accumulate, sum and update."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from dtk.core.checks import require
from dtk.criteria import on_graphs, on_search
from dtk.criteria.settings import CriterionSettings
from dtk.models.files import read_hmm
from dtk.steps.competitors import Competitors, Denominator, accumulator, has_few_words
from dtk.steps.online_training import Online, online_iterations
from dtk.steps.system import System
from dtk.steps.trials import Trials
from dtk.steps.workbench import Aligned, Workbench
from dtk.update.ascent import Ascent, ascend
from dtk.update.ebw import Ebw

_NOT_BOTH = (
    "phones or words here: both takes mmi or bmmi and ebw, and no --n-best, --drop-frames, "
    "--regenerate-every or update of the transitions"
)


@dataclass(frozen=True)
class Discrimination:
    objective: CriterionSettings = CriterionSettings(
        "bmmi", acoustic_scale=0.07, boost=0.1, silence_weight=0.5, priors="none"
    )
    competitors: Competitors = Competitors()
    ascent: Ascent = Ascent(num_iters=4, ebw=Ebw(E=1.5, tau=50.0, variance_tau=600.0, update_flags="mv"))
    perturb: Annotated[
        bool | None,
        "Train on speed-perturbed copies of the audio too; by default with phones, or both and many words.",
    ] = None
    online: Online = Online()

    def chosen(self, text: Path) -> "Discrimination":
        """With the choices that were left open made for these transcripts."""
        criterion, ebw, few_words = self.objective, self.ascent.ebw, has_few_words(text)
        asked = criterion.n_best or criterion.drop_frames or self.competitors.regenerate_every
        lattice_free = criterion.criterion in on_graphs.CRITERIA and "t" not in ebw.update_flags and not asked
        online = lattice_free and criterion.criterion in on_search.CRITERIA and self.ascent.optimiser == "ebw"
        otherwise: Denominator = "phones" if lattice_free and not few_words else "words"
        competitors = self.competitors.chosen(few_words, "both" if online else otherwise)
        require(online or competitors.denominator != "both", "denominator", _NOT_BOTH)
        if ebw.smooth_to != "model" and criterion.priors != "mmi":
            criterion = replace(criterion, priors=ebw.smooth_to)
        usually = competitors.denominator == "phones" or (competitors.denominator == "both" and not few_words)
        perturb = usually if self.perturb is None else self.perturb
        return replace(self, objective=criterion, competitors=competitors, perturb=perturb)


def iterations(
    bench: Workbench, system: System, start: Aligned, settings: Discrimination
) -> Iterator[dict[str, Any]]:
    """Write 0.mdl, the parent's, and each later model, and yield their figures. The settings are `chosen`."""
    training = bench, system, start, settings.objective, settings.competitors, settings.ascent
    if settings.competitors.denominator == "both":
        return online_iterations(*training, settings.online)
    return _whole_iterations(*training)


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
