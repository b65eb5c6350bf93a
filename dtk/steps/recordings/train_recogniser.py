import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, get_args

from dtk.core.errors import DtkError
from dtk.corpus.pronouncer import LANG
from dtk.feat.options import CORPUS_MFCC
from dtk.graph.ngram_training import NgramSettings
from dtk.io.data import DataFolder
from dtk.io.files import extended_name
from dtk.stages.data.hold_out import hold_out
from dtk.stages.graphs.prepare_lang import prepare_lang
from dtk.stages.graphs.train_lm import train_lm
from dtk.steps.cluster import Cluster
from dtk.steps.recordings._lexicon import Pronouncing
from dtk.steps.recordings.make_recogniser import make_recogniser
from dtk.steps.recordings.prepare_corpus import prepare_corpus
from dtk.steps.splitting import with_enough_speakers
from dtk.steps.systems.evaluate import evaluate
from dtk.steps.systems.make_features import make_features
from dtk.steps.systems.train_disc import Selection, train_disc
from dtk.steps.systems.train_lda import train_lda
from dtk.steps.systems.train_mono import train_mono
from dtk.steps.systems.train_sat import train_sat
from dtk.steps.systems.train_tri import train_tri

log = logging.getLogger(__name__)
Kind = Literal["mono", "tri", "lda", "sat"]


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
    if system not in get_args(Kind):
        raise DtkError(f"the system must be one of {', '.join(get_args(Kind))}, not {system}")
    exp, ngram = Path(exp).absolute(), NgramSettings(order=lm_order)
    whole, fit, held, lang = (exp / "data" / name for name in ("all", "fit", "held", "lang"))
    rate = prepare_corpus(corpus, whole, pronouncing=pronouncing, cluster=cluster)
    make_features(whole, options=replace(CORPUS_MFCC, sample_frequency=rate), cluster=cluster)
    with_enough_speakers(DataFolder.read(whole)).write(whole)
    hold_out(whole, fit, held, share=held_share)
    prepare_lang(whole / "lexicon.txt", lang, settings=LANG)
    for data in (whole, fit):
        names = extended_name(data / "text"), extended_name(data / "lm.arpa")
        train_lm(*names, settings=ngram, lexicon=whole / "lexicon.txt")
    parent = lang
    for name, step in {"mono": train_mono, "tri": train_tri, "lda": train_lda, "sat": train_sat}.items():
        log.info("training %s", name)
        step(fit, parent, parent := exp / name, cluster=cluster)  # type: ignore[operator]
        if name == system:
            break
    log.info("training %s discriminatively", system)
    final = exp / f"{system}_disc"
    train_disc(fit, parent, final, selection=Selection(held, fit / "lm.arpa"), cluster=cluster)
    evaluate(final, fit / "lm.arpa", held, final / "held", cluster=cluster)
    make_recogniser(final, whole / "lm.arpa", exp / "recogniser", weights_from=final / "held/score.json")
    log.info("the recogniser is in %s", exp / "recogniser")
