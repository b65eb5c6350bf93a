from dataclasses import replace
from pathlib import Path

from dtk.stages.graphs.estimate_prons import estimate_prons
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment
from dtk.steps.system import System
from dtk.steps.workbench import Workbench, aligned


def train_prons(data: Path, parent: Path, folder: Path, *, cluster: Cluster = Cluster()) -> None:
    """Copy a model folder, giving its lexicon pronunciation and silence probabilities from alignments.

    dtk train-prons data/train exp/sat_disc exp/prons
    """
    system = System.read(parent)
    with Experiment(folder, cluster) as run:
        bench = Workbench(run, data)
        start = aligned(bench, system)
        lang = run.file(
            bench.name("lang"), estimate_prons, system.lang, system.model, start.ali, bench.file("text")
        )
        replace(system, lang=lang).save(run, data, start.feats)
