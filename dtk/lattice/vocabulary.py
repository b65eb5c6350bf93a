"""The symbols that a transcript leaves out."""

import re

from dtk.hmm.lang import Lang

_NON_WORD = re.compile(r"<.+>|\[.+\]|!sil|#0", re.IGNORECASE)


def non_words(lang: Lang) -> set[int]:
    """The ids of epsilon, the unknown word, !SIL, and markers in brackets such as <s> and [noise]."""
    return {0, lang.unknown_word} | {
        number for word, number in lang.words.ids.items() if _NON_WORD.fullmatch(word)
    }
