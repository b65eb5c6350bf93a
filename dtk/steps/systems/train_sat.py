from dataclasses import replace
from pathlib import Path

from dtk.stages.adaptation.acc_alignment_model import acc_alignment_model
from dtk.stages.ml.update_ml import update_ml
from dtk.steps.cluster import Cluster
from dtk.steps.ml_training import Size, Trainer, from_parent
from dtk.steps.system import OtherLang, System
from dtk.update.ml import Ml

_FMLLR_ITERS = (2, 4, 6, 10)


def train_sat(
    data: Path,
    parent: Path,
    folder: Path,
    *,
    size: Size = Size(),
    lang: OtherLang = None,
    cluster: Cluster = Cluster(),
) -> None:
    """Train speaker-adapted triphones (fMLLR) on the features of a parent model folder.

    dtk train-sat data/train exp/lda exp/sat
    """
    system = System.read(parent, lang)
    with from_parent(data, system, folder, size, cluster) as (bench, start, size):
        feats = (
            start.feats if system.alignment_model else bench.adapted("fmllr0", system, start.plain, start.ali)
        )
        trainer = Trainer.with_new_tree(bench, system, feats, start.ali, size.num_leaves)
        for number in trainer.passes(size.num_iters, size.num_gauss):
            if number in _FMLLR_ITERS:
                trainer.feats = bench.adapted(
                    f"fmllr{number}", trainer.system, start.plain, trainer.ali, posterior_feats=trainer.feats
                )
        inputs = trainer.model, trainer.feats, start.plain, trainer.ali
        stats = bench.run.stats(bench.name("plain.stats"), acc_alignment_model, *inputs)
        plain = bench.run.file(
            bench.name("plain.mdl"), update_ml, trainer.model, stats, settings=Ml(update_flags="mv")
        )
        trainer.system = replace(trainer.system, alignment_model=plain)
        trainer.save()
