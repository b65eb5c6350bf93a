import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from dtk.core.errors import DtkError
from dtk.corpus.folder import Corpus, Utterance, read_corpus, training_rate
from dtk.corpus.outputs import write_lexicon, write_problems
from dtk.corpus.pieces import is_long, pieces_of
from dtk.corpus.pronouncer import LANG, Pronouncer
from dtk.corpus.words import folded
from dtk.feat.options import CORPUS_MFCC
from dtk.io.data import DataFolder, Segment
from dtk.io.files import extended_name, write_text
from dtk.io.recordings import open_clips
from dtk.stages.data.validate_data import validate_data
from dtk.steps.aligner_training import AlignerTraining
from dtk.steps.cluster import Cluster
from dtk.steps.corpus_alignment import HeardCorpus
from dtk.steps.recordings._lexicon import Pronouncing

log = logging.getLogger(__name__)


def prepare_corpus(
    folder: Path, data: Path, *, pronouncing: Pronouncing = Pronouncing(), cluster: Cluster = Cluster()
) -> int:
    """Make a data folder and a lexicon from a folder of recordings, laid out as for align-corpus.

    Recordings over 30 seconds are aligned, and cut at pauses. FOLDER may instead be a Kaldi data folder.
    DATA also gets lexicon.txt, and the options for prepare-lang and make-features in lang.conf and mfcc.conf.

        dtk prepare-corpus --lexicon=cmudict.dict recordings data/all
    """
    folder, data, pronouncer = Path(folder), Path(data), Pronouncer(pronouncing.entries())
    if folder.resolve().is_relative_to(data.resolve()):
        raise DtkError(f"{data}: the data needs a folder of its own")
    pronouncing.check_apart(data / "lexicon.txt")
    if (folder / "wav.scp").exists():
        validate_data(folder, no_feats=True)
        tables = replace(DataFolder.read(folder), feats={})
        with open_clips(f"scp:{folder / 'wav.scp'}", tables.segments or None) as clips:
            rate = training_rate([next(clips)[1].read().rate])
    else:
        corpus = read_corpus(folder, pronouncer.vocabulary, skipped=data)
        data.mkdir(parents=True, exist_ok=True)
        tables, rate = _tables(_short_utterances(corpus, pronouncer, data, cluster)), corpus.sample_rate
        write_problems(data / "problems.tsv", corpus)
        if corpus.problems:
            log.warning(
                "%d files or utterances were left out: see %s", len(corpus.problems), data / "problems.tsv"
            )
    tables.write(data)
    write_text(data / "mfcc.conf", f"--sample-frequency={rate}\n")
    write_text(data / "lang.conf", f"--oov-phone={LANG.oov_phone}\n")
    words = [word for line in tables.text.values() for word in line.split()]
    write_lexicon(data / "lexicon.txt", pronouncer.entries(words))
    log.info("%d utterances by %d speakers, %d words", len(tables.text), len(tables.spk2utt), len(words))
    return rate


def _short_utterances(
    corpus: Corpus, pronouncer: Pronouncer, data: Path, cluster: Cluster
) -> list[Utterance]:
    heard = HeardCorpus(corpus, replace(CORPUS_MFCC, sample_frequency=corpus.sample_rate), cluster)
    utterances = [each for each in heard.feats if not is_long(each)]
    if long := list(filter(is_long, heard.feats)):
        # A cluster's nodes do not see this machine's own temporary folder.
        with TemporaryDirectory(prefix=".model-", dir=data.absolute()) as scratch:
            aligner = AlignerTraining(heard, pronouncer.entries(heard.words())).train(Path(scratch, "model"))
        for whole, found in heard.align(aligner, long).items():
            if isinstance(found, str):
                corpus.fail(whole, found)
            else:
                utterances += pieces_of(whole, found.word_times)
    corpus.require(utterances)
    return utterances


def _tables(utterances: list[Utterance]) -> DataFolder:
    """Keys start with their speaker, so that Kaldi sorts both alike."""
    keyed = {u.key if u.key.startswith(f"{u.speaker}-") else f"{u.speaker}-{u.key}": u for u in utterances}
    if len(keyed) < len(utterances):
        keyed = {f"{u.speaker}-{number:07}": u for number, u in enumerate(utterances)}
    return DataFolder(
        {key: each.speaker for key, each in keyed.items()},
        {each.recording.key: extended_name(each.recording.path) for each in utterances},
        {key: " ".join(map(folded, each.words)) for key, each in keyed.items()},
        {key: Segment(each.recording.key, each.start, each.end) for key, each in keyed.items()},
    )
