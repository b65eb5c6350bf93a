import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError
from dtk.corpus.folder import read_corpus
from dtk.corpus.outputs import write_alignments, write_lexicon, write_problems
from dtk.corpus.pronouncer import Pronouncer
from dtk.feat.options import CORPUS_MFCC
from dtk.steps.acoustics import Acoustics
from dtk.steps.aligner_training import AlignerTraining
from dtk.steps.cluster import Cluster
from dtk.steps.corpus_alignment import HeardCorpus
from dtk.steps.recordings._lexicon import Pronouncing
from dtk.steps.text_aligner import TextAligner

log = logging.getLogger(__name__)


def align_corpus(
    folder: Path,
    out: Path,
    *,
    pronouncing: Pronouncing = Pronouncing(),
    model: Annotated[Path | None, "Align with this model folder; by default, train OUT/model."] = None,
    cluster: Cluster = Cluster(),
) -> None:
    """Find the times of the words and phones in a folder of recordings with transcripts.

    Each audio file has a .txt, .lab or .TextGrid file of the same name, and each subfolder is a speaker.
    OUT gets a TextGrid for each recording, words.ctm, phones.ctm, durations.txt, and problems.tsv, which
    lists the failed and suspect utterances.

        dtk align-corpus recordings aligned
        dtk align-corpus --lexicon=cmudict.dict --model=aligned/model more-recordings more-aligned
    """
    out = Path(out)
    if Path(folder).resolve().is_relative_to(out.resolve()):
        raise DtkError(
            f"{out}: it holds the recordings, whose TextGrids could be overwritten; choose another"
        )
    pronouncing.check_apart(out / "guessed.txt")
    aligner = TextAligner(Acoustics(model), pronouncing.entries()) if model else None
    pronouncer = aligner.pronouncer if aligner else Pronouncer(pronouncing.entries())
    corpus = read_corpus(folder, pronouncer.vocabulary, skipped=out)
    options = (
        aligner.acoustics.options if aligner else replace(CORPUS_MFCC, sample_frequency=corpus.sample_rate)
    )
    heard = HeardCorpus(corpus, options, cluster)
    if aligner:
        entries = aligner.learn(heard.words())
    else:
        entries = pronouncer.entries(heard.words())
        aligner = AlignerTraining(heard, entries).train(out / "model")
    alignments = heard.align_all(aligner)
    out.mkdir(parents=True, exist_ok=True)
    write_problems(out / "problems.tsv", corpus)
    corpus.require(alignments)
    write_lexicon(
        out / "guessed.txt", guessed := [entry for entry in entries if pronouncer.lacks(entry.word)]
    )
    write_alignments(out, corpus, alignments)
    if guessed and pronouncer.vocabulary:
        log.info("%d words were pronounced by their spelling: see %s", len(guessed), out / "guessed.txt")
    counts = Counter(problem.status for problem in corpus.problems)
    summary = f"aligned {len(alignments)} utterances, {counts['suspect']} suspect; {counts['failed']} failed"
    log.info("%s%s", summary, f": see {out / 'problems.tsv'}" if counts else "")
