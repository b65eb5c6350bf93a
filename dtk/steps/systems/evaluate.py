import logging
from pathlib import Path
from typing import Annotated

from dtk.scoring.results import read_weights
from dtk.stages.kernels.lattice_augment import lattice_augment
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment
from dtk.steps.recognition import Listener, Recognition, decoding_graph
from dtk.steps.system import OtherLang, System
from dtk.steps.workbench import Workbench

log = logging.getLogger(__name__)


def evaluate(
    model_folder: Path,
    arpa: Path,
    data: Path,
    folder: Path,
    *,
    settings: Recognition = Recognition(),
    mbr: Annotated[bool, "Minimise expected word errors; otherwise take the best path."] = False,
    lm_weights: Annotated[
        str | None, "The LM weights to try, separated by commas; by default 7 to 20."
    ] = None,
    weights_from: Annotated[
        Path | None, "Use the LM weight and penalty in this score.json; by default, the best on DATA."
    ] = None,
    rescorer: Annotated[Path | None, "Rescore the lattices with this file from train-rescorer."] = None,
    lang: OtherLang = None,
    cluster: Cluster = Cluster(),
) -> None:
    """Decode a data folder with a model folder and a language model, and score the result.

    FOLDER gets HCLG.fst, lat.scp, ref.txt, hyp.txt, sweep.tsv and score.json.

        dtk evaluate exp/tri lm.arpa data/test exp/tri/test
    """
    system, options = System.read(model_folder, lang), dict[str, object](mbr=mbr)
    if lm_weights:
        options["lm_weights"] = lm_weights
    if weights_from:
        options["lm_weights"], options["penalties"] = map(str, read_weights(weights_from))
    with Experiment(folder, cluster) as run:
        bench = Workbench(run, data)
        run.copy("ref.txt", bench.file("text"))
        listener = Listener(bench, system, decoding_graph(bench, system, arpa, "HCLG.fst"), settings)
        lattices = listener.lattices(bench.name("lat") if rescorer else "lat", system.model)
        if rescorer:
            inputs = system.model, Path(rescorer).absolute(), lattices, listener.feats
            lattices = run.table("lat", lattice_augment, *inputs)
        score = listener.score(bench.name("score"), lattices, **options)
        for name in ("sweep.tsv", "hyp.txt", "score.json"):
            run.copy(name, run.folder / bench.name("score") / name)
        run.tidy()
    log.info("%s: %.2f%% word error, at LM weight %g", folder, score["percent"], score["lm_weight"])
