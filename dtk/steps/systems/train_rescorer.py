import logging
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError
from dtk.criteria.settings import CriterionSettings
from dtk.kernels.rescoring import Prior, Rescorer, rescorer_steps
from dtk.models.files import read_hmm
from dtk.models.recogniser import Decoding
from dtk.stages.kernels.acc_augmented import acc_augmented
from dtk.steps.cluster import Cluster
from dtk.steps.competitors import FIXED_LATTICES, Competitors, has_few_words, word_graph, word_lattices
from dtk.steps.experiment import Experiment
from dtk.steps.system import OtherLang, System
from dtk.steps.trials import Trials
from dtk.steps.workbench import Workbench, aligned

log = logging.getLogger(__name__)


def train_rescorer(
    data: Path,
    parent: Path,
    folder: Path,
    *,
    num_iters: Annotated[int, "L-BFGS steps to take, unless the objective stops growing first."] = 6,
    prior: Prior = Prior(),
    objective: CriterionSettings = CriterionSettings(acoustic_scale=0.05, priors="none"),
    competitors: Competitors = FIXED_LATTICES,
    lang: OtherLang = None,
    cluster: Cluster = Cluster(),
) -> None:
    """Train a conditional augmented model on a model folder's word lattices, as FOLDER/final.caug.

    dtk train-rescorer data/train exp/mono exp/caug
    dtk evaluate --rescorer=exp/caug/final.caug exp/mono lm.arpa data/test exp/caug/test
    """
    if competitors.denominator != "words" or competitors.regenerate_every:
        raise DtkError("a rescorer needs fixed word lattices: --denominator=words and --regenerate-every=0")
    if num_iters < 0:
        raise DtkError("--num-iters cannot be negative")
    system, competitors = System.read(parent, lang), competitors.chosen(has_few_words(Path(data) / "text"))
    first = Rescorer.read(None, read_hmm(system.model))
    with Experiment(folder, cluster) as run:
        bench = Workbench(run, data)
        start = aligned(bench, system)
        graph, scale = word_graph(bench, system, competitors), Decoding.acoustic_scale
        lattices = word_lattices(bench, "den-lat", system.model, graph, start.feats, competitors, scale)
        references = start.references(objective)

        def accumulate(name: str, rescorer: Path) -> Path:
            options = {"rescorer": str(rescorer), "settings": objective, "lang": system.lang}
            return run.stats(name, acc_augmented, system.model, start.feats, references, lattices, **options)

        evaluate = Trials(bench, lambda path, tried: tried.write(path)).evaluator(accumulate)
        for last in rescorer_steps(first, evaluate, num_iters, prior):
            log.info("iteration %d: objective %.5f per frame", last.number, last.objective)
        run.write("final.caug", last.model.write)
        run.tidy()
