from dataclasses import replace
from pathlib import Path
from typing import Annotated

from dtk.stages.adaptation.acc_lda import acc_lda
from dtk.stages.adaptation.acc_mllt import acc_mllt
from dtk.stages.adaptation.est_lda import est_lda
from dtk.stages.adaptation.est_mllt import est_mllt
from dtk.steps.cluster import Cluster
from dtk.steps.ml_training import Size, Trainer, from_parent
from dtk.steps.system import OtherLang, System

_MLLT_ITERS = (2, 4, 6, 10)


def train_lda(
    data: Path,
    parent: Path,
    folder: Path,
    *,
    size: Size = Size(),
    context: Annotated[int, "Frames to splice on at each side."] = 4,
    dim: Annotated[int, "Dimensions that LDA keeps."] = 52,
    lang: OtherLang = None,
    cluster: Cluster = Cluster(),
) -> None:
    """Train triphones on spliced frames projected by LDA and MLLT, from a parent model folder.

    dtk train-lda data/train exp/tri exp/lda
    """
    system = System.read(parent, lang)
    with from_parent(data, system, folder, size, cluster) as (bench, start, size):
        splicing = replace(system.pipeline, delta_order=0, left_context=context, right_context=context)
        system = replace(system, pipeline=splicing, transform=None)
        inputs = system.model, bench.features("spliced", system), start.ali
        stats = bench.run.stats(bench.name("lda.stats"), acc_lda, *inputs, lang=system.lang)
        system = replace(system, transform=bench.run.file(bench.name("lda.mat"), est_lda, stats, dim=dim))
        trainer = Trainer.with_new_tree(
            bench, system, bench.features("lda", system), start.ali, size.num_leaves
        )
        for number in trainer.passes(size.num_iters, size.num_gauss):
            if number in _MLLT_ITERS:
                _rotate(trainer, f"mllt{number}")
        trainer.save()


def _rotate(trainer: Trainer, name: str) -> None:
    bench, system = trainer.bench, trainer.system
    inputs = system.model, trainer.feats, trainer.ali
    stats = bench.run.stats(bench.name(f"{name}-sums"), acc_mllt, *inputs, lang=system.lang, subsample=2)
    rotated = bench.run.file(bench.name(name), est_mllt, system.model, stats, transform=str(system.transform))
    trainer.system = replace(system, model=rotated / "final.mdl", transform=rotated / "final.mat")
    trainer.feats = bench.features(f"{name}-feats", trainer.system)
