import logging
from itertools import islice
from pathlib import Path

from dtk.graph.dictionary import read_dictionary, stray_phones
from dtk.graph.lexicon import write_lang
from dtk.graph.preparation import LangSettings, build_lang

log = logging.getLogger(__name__)
_STRAYS_SHOWN = 10


def prepare_lang(lexicon: Path, lang: Path, *, settings: LangSettings = LangSettings()) -> None:
    """Make a Kaldi lang folder from a pronouncing dictionary.

    Each line of the lexicon is a word, an optional probability, and its phones. CMUdict and the Montreal
    Forced Aligner's dictionaries are read as they are.

        dtk prepare-lang --strip-stress cmudict.dict data/lang
    """
    entries = read_dictionary(Path(lexicon))
    built, pronounced = build_lang(entries, settings)
    if strays := stray_phones(entries):
        listed = ", ".join(f"{phone} (in {word})" for phone, word in islice(strays.items(), _STRAYS_SHOWN))
        log.warning(
            "%s: %d phones occur only once, so check for typing errors: %s", lexicon, len(strays), listed
        )
    write_lang(Path(lang), built, pronounced)
    log.info("%d pronunciations, %d phones", len(pronounced.pronunciations), len(built.phone_sets))
