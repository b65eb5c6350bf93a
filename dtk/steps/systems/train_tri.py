from pathlib import Path

from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment
from dtk.steps.ml_training import Size, Trainer
from dtk.steps.system import OtherLang, System
from dtk.steps.workbench import Workbench, aligned


def train_tri(
    data: Path,
    parent: Path,
    folder: Path,
    *,
    size: Size = Size(),
    lang: OtherLang = None,
    cluster: Cluster = Cluster(),
) -> None:
    """Train tied-state triphones on the features and alignments of a parent model folder.

    dtk train-tri data/train exp/mono exp/tri
    """
    system = System.read(parent, lang)
    with Experiment(folder, cluster) as run:
        bench = Workbench(run, data)
        start = aligned(bench, system)
        size = size.chosen(start.plain)
        trainer = Trainer.with_new_tree(bench, system, start.plain, start.ali, size.num_leaves)
        trainer.train(size.num_iters, size.num_gauss)
        trainer.save()
