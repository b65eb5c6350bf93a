import logging
from collections import Counter
from pathlib import Path
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.errors import UnusableUtterance
from dtk.graph.lexicon import read_pronunciations, write_lang
from dtk.graph.pronunciation_counts import Gap, GapFinder, estimate_lexicon
from dtk.hmm.alignment import phone_segments
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import read_transitions
from dtk.io.atomic import copy_file
from dtk.io.codecs import INTS
from dtk.io.tables import read_table
from dtk.io.text import read_keyed
from dtk.stages.utterances import Job, each_utterance

log = logging.getLogger(__name__)


def estimate_prons(
    lang: Path,
    model: str,
    ali_rspec: str,
    text: str,
    lang_out: Path,
    *,
    word_silence: Annotated[bool, "Let the probability of a pause depend on the words around it."] = True,
    job: Job = Job(),
) -> None:
    """Make a lang folder with the pronunciation and silence probabilities found in alignments.

    Its symbols are the same, so models and grammars still fit it. G.fst is copied if there is one.

        dtk estimate-prons data/lang exp/final.mdl ark:exp/ali.ark data/train/text data/lang_probs
    """
    transitions = read_transitions(model)
    language = Lang.for_model(lang, transitions)
    transcripts = read_keyed(text)
    finder = GapFinder(read_pronunciations(Path(lang), language), language.optional_silence)

    def gaps_of(key: str, alignment: Array) -> list[Gap]:
        if key not in transcripts:
            raise UnusableUtterance(f"not in {text}")
        words = language.word_ids(transcripts[key].split())
        return finder.gaps(words, phone_segments(transitions, alignment).phones.tolist())

    found = each_utterance(gaps_of, read_table(ali_rspec, INTS, job.shard), job)
    counts = Counter(gap for _, gaps in found for gap in gaps)
    lexicon = estimate_lexicon(finder.choices.values(), counts, word_silence)
    write_lang(Path(lang_out), language, lexicon)
    if (grammar := Path(lang, "G.fst")).exists():
        copy_file(grammar, Path(lang_out, "G.fst"))
    log.info("%.1f%% of word boundaries have a pause", 100 * lexicon.silence_probability)
