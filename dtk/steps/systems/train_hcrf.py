from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from dtk.core.errors import DtkError
from dtk.criteria.settings import CriterionSettings
from dtk.models.loglinear import Full, Start
from dtk.stages.loglinear.init_hcrf import init_hcrf
from dtk.steps.cluster import Cluster
from dtk.steps.competitors import FIXED_LATTICES, Competitors, accumulator, has_few_words
from dtk.steps.loglinear_training import fitted
from dtk.steps.selection import Selection, train_and_select
from dtk.steps.system import OtherLang, System
from dtk.steps.workbench import Aligned, Workbench
from dtk.update.conditional import Fitting


def train_hcrf(
    data: Path,
    parent: Path,
    folder: Path,
    *,
    full: Full = False,
    objective: CriterionSettings = CriterionSettings(criterion="bmmi", priors="none"),
    competitors: Competitors = FIXED_LATTICES,
    fitting: Fitting = Fitting(num_iters=8, l2=50.0),
    selection: Selection = Selection(),
    lang: OtherLang = None,
    cluster: Cluster = Cluster(),
) -> None:
    """Train a hidden conditional random field for continuous speech, starting from a GMM-HMM's folder.

    The transition and LM weights are trained only with --denominator=words. Iterations are kept and chosen
    as by train-disc.

        dtk train-hcrf --held-out=data/held data/fit exp/fit/mono exp/fit/hcrf
    """
    if competitors.regenerate_every:
        raise DtkError("L-BFGS needs one objective throughout, so --regenerate-every must be 0")
    competitors = competitors.chosen(has_few_words(Path(data) / "text"))
    fitting = replace(fitting, num_iters=selection.num_iters(fitting.num_iters))

    def iterations(bench: Workbench, system: System, aligned: Aligned) -> Iterator[dict[str, Any]]:
        first = bench.run.file(bench.name("first.mdl"), init_hcrf, system.model, start=Start(full))
        on_words = competitors.denominator == "words"
        return fitted(
            bench, first, accumulator(bench, system, aligned, objective, competitors, on_words), fitting
        )

    train_and_select(data, parent, folder, iterations, objective.criterion, selection, lang, cluster)
