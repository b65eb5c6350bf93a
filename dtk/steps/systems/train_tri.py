from pathlib import Path

from dtk.steps.cluster import Cluster
from dtk.steps.ml_training import Size, Trainer, from_parent
from dtk.steps.system import OtherLang, System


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
    with from_parent(data, system, folder, size, cluster) as (bench, start, size):
        trainer = Trainer.with_new_tree(bench, system, start.plain, start.ali, size.num_leaves)
        trainer.train(size.num_iters, size.num_gauss)
        trainer.save()
