import logging
from pathlib import Path

from dtk.graph.dictionary import read_dictionary
from dtk.graph.lexicon import write_lang
from dtk.graph.preparation import LangSettings, build_lang

log = logging.getLogger(__name__)


def prepare_lang(lexicon: Path, lang: Path, *, settings: LangSettings = LangSettings()) -> None:
    """Make a Kaldi lang folder from a pronouncing dictionary.

    Each line of the lexicon is a word, an optional probability, and its phones. CMUdict and the Montreal
    Forced Aligner's dictionaries are read as they are.

        dtk prepare-lang --strip-stress cmudict.dict data/lang
    """
    built, pronounced = build_lang(read_dictionary(Path(lexicon)), settings)
    write_lang(Path(lang), built, pronounced)
    log.info("%d pronunciations, %d phones", len(pronounced.pronunciations), len(built.phone_sets))
