import logging
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from dtk.core.checks import require
from dtk.corpus.pronouncer import LANG
from dtk.feat.options import CORPUS_MFCC
from dtk.graph.ngram_training import NgramSettings
from dtk.io.data import DataFolder
from dtk.stages.data.hold_out import hold_out
from dtk.stages.graphs.prepare_lang import prepare_lang
from dtk.stages.graphs.train_lm import train_lm
from dtk.steps.chain import Chain
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Stage
from dtk.steps.recordings._lexicon import Pronouncing
from dtk.steps.recordings.make_recogniser import make_recogniser
from dtk.steps.recordings.prepare_corpus import prepare_corpus
from dtk.steps.selection import Selection
from dtk.steps.splitting import with_enough_speakers
from dtk.steps.systems.evaluate import evaluate
from dtk.steps.systems.make_features import make_features
from dtk.steps.systems.train_disc import train_disc
from dtk.steps.systems.train_lda import train_lda
from dtk.steps.systems.train_mono import train_mono
from dtk.steps.systems.train_sat import train_sat
from dtk.steps.systems.train_tri import train_tri

log = logging.getLogger(__name__)
Kind = Literal["mono", "tri", "lda", "sat"]
_SYSTEMS: dict[str, Stage] = {"mono": train_mono, "tri": train_tri, "lda": train_lda, "sat": train_sat}
_DATA = ("all", "fit", "held", "lang")


def train_recogniser(
    corpus: Path,
    exp: Path,
    *,
    pronouncing: Pronouncing = Pronouncing(),
    system: Annotated[Kind, "The last maximum-likelihood system, which is trained discriminatively."] = "sat",
    lm_order: Annotated[int, "The order of the n-gram that is trained on the transcripts."] = 2,
    held_share: Annotated[float, "Share of the speakers that choose the iteration and the LM weight."] = 0.1,
    cluster: Cluster = Cluster(),
) -> None:
    """Train EXP/recogniser on a folder of recordings or a Kaldi data folder, through discriminative training.

    dtk train-recogniser --lexicon=cmudict.dict recordings exp
    """
    require(system in _SYSTEMS, "system", f"one of {', '.join(_SYSTEMS)}, not {system}")
    require(0 < held_share < 1, "held_share", "between 0 and 1")
    exp, ngram = Path(exp).absolute(), NgramSettings(order=lm_order)
    whole, fit, held, lang = (exp / "data" / name for name in _DATA)
    with closing(Chain(exp)) as chain:
        chain.step("data", _prepare, Path(corpus), pronouncing=pronouncing, share=held_share, cluster=cluster)
        fit_lm, whole_lm = (
            chain.step(name, train_lm, data / "text", settings=ngram, lexicon=whole / "lexicon.txt")
            for name, data in (("data/fit.arpa", fit), ("data/all/lm.arpa", whole))
        )
        parent = lang
        for name, step in _SYSTEMS.items():
            log.info("training %s", name)
            parent = chain.step(name, step, fit, parent, cluster=cluster)
            if name == system:
                break
        log.info("training %s discriminatively", system)
        final = chain.step(f"{system}_disc", _discriminate, fit, held, fit_lm, parent, cluster=cluster)
        chain.step("recogniser", make_recogniser, final, whole_lm, weights_from=final / "held/score.json")
    log.info("the recogniser is in %s", exp / "recogniser")


def _prepare(corpus: Path, data: Path, *, pronouncing: Pronouncing, share: float, cluster: Cluster) -> None:
    whole, fit, held, lang = (data / name for name in _DATA)
    rate = prepare_corpus(corpus, whole, pronouncing=pronouncing, cluster=cluster)
    make_features(whole, options=replace(CORPUS_MFCC, sample_frequency=rate), cluster=cluster)
    with_enough_speakers(DataFolder.read(whole)).write(whole)
    hold_out(whole, fit, held, share=share)
    prepare_lang(whole / "lexicon.txt", lang, settings=LANG)


def _discriminate(fit: Path, held: Path, arpa: Path, parent: Path, folder: Path, *, cluster: Cluster) -> None:
    train_disc(fit, parent, folder, selection=Selection(held, arpa), cluster=cluster)
    evaluate(folder, arpa, held, folder / "held", cluster=cluster)
