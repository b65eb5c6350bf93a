from pathlib import Path
from typing import Annotated

from dtk.core.checks import check_not_negative
from dtk.feat.pipeline import Pipeline
from dtk.hmm.forced import Forcing
from dtk.io.text import read_script, write_keyed
from dtk.stages.ml.acc_ml import acc_ml
from dtk.stages.ml.init_mono import init_mono
from dtk.stages.ml.update_ml import update_ml
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment
from dtk.steps.ml_training import Trainer, count_frames, is_baum_welch
from dtk.steps.system import System
from dtk.steps.workbench import Workbench

_SAMPLE_FRAMES = 250_000


def train_mono(
    data: Path,
    lang: Path,
    folder: Path,
    *,
    num_gauss: Annotated[int, "Gaussians in all; 0 chooses from the amount of data."] = 0,
    num_iters: Annotated[int, "Re-estimations of the model."] = 26,
    pipeline: Pipeline = Pipeline(),
    cluster: Cluster = Cluster(),
) -> None:
    """Train context-independent HMMs from a flat start, and write a model folder.

    dtk train-mono data/train data/lang exp/mono
    """
    check_not_negative(num_gauss=num_gauss, num_iters=num_iters)
    with Experiment(folder, cluster) as run:
        bench = Workbench(run, data)
        start = run.folder / bench.name("flat")
        system = System(start / "0.mdl", start / "tree", Path(lang).absolute(), pipeline)
        feats = bench.features("feats", system)
        run.file(bench.name("flat"), init_mono, system.lang, feats, quiet_silence=True)
        # A sample is enough to grow so few mixtures; the last iterations hear everything.
        frames = count_frames(feats)
        sample = run.file(bench.name("sample.scp"), _sample, feats, max(round(frames / _SAMPLE_FRAMES), 1))
        trainer = Trainer(bench, system, f"scp:{sample}", ali="")
        for number in range(soft_iters := num_iters // 3):
            _soft_pass(trainer, number)
        trainer.ali = bench.align("ali1", trainer.model, trainer.graphs, trainer.feats)
        num_iters -= soft_iters
        for number in trainer.passes(num_iters, num_gauss or min(frames // 200, 1000), realign_every=1):
            if is_baum_welch(number, num_iters):
                trainer.feats = feats
        trainer.save()


def _soft_pass(trainer: Trainer, number: int) -> None:
    """Baum-Welch with flattened scores, so that single Gaussians do not settle on the first boundaries found.

    At first nothing tells the phones apart, and a beam would drop the paths that keep up with the speech.
    """
    run, name = trainer.bench.run, trainer.bench.name(f"soft{number}")
    forcing = Forcing(1e4 if number < 3 else 42.0, 1e4, acoustic_scale=0.2, self_loop_scale=1.0)
    inputs = trainer.model, trainer.graphs, trainer.feats
    stats = run.stats(f"{name}.stats", acc_ml, *inputs, forcing=forcing, lattice_beam=5.0)
    trainer.model = run.file(f"{name}.mdl", update_ml, trainer.model, stats)


def _sample(feats: str, step: int, script: Path) -> None:
    """List one utterance in `step`."""
    write_keyed(script, dict(sorted(read_script(feats.removeprefix("scp:")).items())[::step]))
