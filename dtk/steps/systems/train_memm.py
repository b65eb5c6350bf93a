from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dtk.models.memm import MemmStart
from dtk.stages.loglinear.acc_memm import acc_memm
from dtk.stages.loglinear.init_memm import init_memm
from dtk.steps.cluster import Cluster
from dtk.steps.loglinear_training import fitted
from dtk.steps.selection import Selection, train_and_select
from dtk.steps.system import OtherLang, System
from dtk.steps.workbench import Aligned, Workbench
from dtk.update.conditional import Fitting


def train_memm(
    data: Path,
    parent: Path,
    folder: Path,
    *,
    start: MemmStart = MemmStart(),
    fitting: Fitting = Fitting(),
    lang: OtherLang = None,
    cluster: Cluster = Cluster(),
) -> None:
    """Train a maximum entropy Markov model on a GMM-HMM's alignments, with its states.

    Its scores are log posteriors, so it needs a larger acoustic scale and smaller LM weights than an HMM.

        dtk train-memm data/train exp/mono exp/memm
        dtk evaluate --acoustic-scale=0.3 --lm-weights=2,3,4,5,6 exp/memm lm.arpa data/held exp/memm/held
    """

    def iterations(bench: Workbench, system: System, aligned: Aligned) -> Iterator[dict[str, Any]]:
        def accumulate(name: str, model: Path) -> Path:
            return bench.run.stats(name, acc_memm, model, aligned.feats, aligned.ali)

        first = bench.run.file(bench.name("first.mdl"), init_memm, system.model, aligned.ali, start=start)
        return fitted(bench, first, accumulate, fitting)

    train_and_select(data, parent, folder, iterations, "memm", Selection(), lang, cluster)
