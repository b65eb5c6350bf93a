"""The text and vocabulary that language-model commands read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError
from dtk.graph.ngram import BEGIN, END
from dtk.hmm.lang import BACKOFF
from dtk.io.files import shown
from dtk.io.symbols import Symbols
from dtk.io.text import keyed_lines, numbered_lines

Keyed = Annotated[bool, "Each line starts with an utterance key, as in a data folder's text."]


def read_sentences(name: str, keyed: bool) -> Iterator[list[str]]:
    """Each line's words, without the sentence marks that some corpora put around them."""
    lines = ((number, text) for number, _, text in keyed_lines(name)) if keyed else numbered_lines(name)
    has_words = False
    for number, line in lines:
        words = line.split()
        words = words[words[:1] == [BEGIN] : len(words) - (words[-1:] == [END])]
        if BEGIN in words or END in words:
            raise DtkError(
                f"{shown(name)}:{number}: {BEGIN} or {END} is inside a sentence; give one sentence a line"
            )
        has_words = has_words or bool(words)
        yield words
    if not has_words:
        hint = " after the keys; for a text without keys, use --keyed=false" if keyed else ""
        raise DtkError(f"{shown(name)}: no words{hint}")


def read_vocabulary(lang: Path) -> tuple[dict[str, int], int]:
    """The ids of the lang's real words, and of the back-off symbol."""
    symbols = Symbols.read(Path(lang) / "words.txt")
    words = {word: number for word, number in symbols.items() if number and word not in (BEGIN, END, BACKOFF)}
    return words, symbols.id(BACKOFF)
