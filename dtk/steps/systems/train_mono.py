from pathlib import Path
from typing import Annotated

from dtk.feat.pipeline import Pipeline
from dtk.stages.ml.align_equal import align_equal
from dtk.stages.ml.init_mono import init_mono
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment
from dtk.steps.ml_training import Trainer, count_frames
from dtk.steps.system import System
from dtk.steps.workbench import Workbench


def train_mono(
    data: Path,
    lang: Path,
    folder: Path,
    *,
    num_gauss: Annotated[int, "Gaussians in all; 0 chooses from the amount of data."] = 0,
    num_iters: Annotated[int, "Re-estimations of the model."] = 24,
    pipeline: Pipeline = Pipeline(),
    cluster: Cluster = Cluster(),
) -> None:
    """Train context-independent HMMs from a flat start, and write a model folder.

    dtk train-mono data/train data/lang exp/mono
    """
    with Experiment(folder, cluster) as run:
        bench = Workbench(run, data)
        start = run.folder / bench.name("flat")
        system = System(start / "0.mdl", start / "tree", Path(lang).absolute(), pipeline)
        feats = bench.features("feats", system)
        run.file(bench.name("flat"), init_mono, system.lang, feats)
        trainer = Trainer(bench, system, feats, ali="")
        trainer.ali = run.table(bench.name("equal"), align_equal, system.model, trainer.graphs, feats)
        trainer.train(num_iters, num_gauss or min(count_frames(feats) // 200, 1000), realign_every=1)
        trainer.save()
