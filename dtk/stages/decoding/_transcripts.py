"""Reads transcripts for scoring."""

import logging
from dataclasses import replace
from typing import Literal

from dtk.core.errors import DtkError, some_of
from dtk.io.codecs import INTS, TOKENS
from dtk.io.files import Name
from dtk.io.specifiers import is_specifier
from dtk.io.stream import Reader
from dtk.io.symbols import Symbols
from dtk.io.tables import read_table
from dtk.io.text import read_keyed
from dtk.scoring.errors import Comparison, Transcripts, compare

log = logging.getLogger(__name__)
Mode = Literal["all", "present", "strict"]


def _read_words(reader: Reader) -> list[str]:
    return [str(number) for number in INTS.read(reader)] if reader.binary else TOKENS.read(reader)


def read_transcripts(name: Name, words: Name | None = None) -> dict[str, list[str]]:
    """A text file, or a table of words or of ids. With the symbol table `words`, ids become words."""
    if is_specifier(name):
        table = dict(read_table(str(name), replace(TOKENS, read=_read_words)))
    else:
        table = {key: text.split() for key, text in read_keyed(name).items()}
    if not words:
        return table
    spellings = {str(number): word for word, number in Symbols.read(words).items()}
    for key, tokens in table.items():
        if unknown := [token for token in tokens if token not in spellings]:
            raise DtkError(f"{name}: {key}: {unknown[0]} is not an id in {words}")
    return {key: [spellings[token] for token in tokens] for key, tokens in table.items()}


def read_references(name: Name) -> Transcripts:
    references = read_transcripts(name)
    if not any(references.values()):
        raise DtkError(f"{name}: no reference words; each line is a key, a space and the words")
    return references


def compare_file(references: Transcripts, name: Name, words: Name | None, mode: Mode) -> Comparison:
    """Score a file of hypotheses, and say what is odd about it."""
    hypotheses = read_transcripts(name, words)
    if hypotheses and not hypotheses.keys() & references.keys():
        raise DtkError(
            f"{name}: no key is in the references: it has {min(hypotheses)}, they have {min(references)}"
        )
    comparison = compare(references, hypotheses)
    if missing := comparison.missing:
        if mode == "strict" or (mode == "present" and not hypotheses):
            raise DtkError(f"{name}: no hypothesis for {some_of(missing)}")
        fate = "counted as deletions" if mode == "all" else "left out"
        log.warning("%s: no hypothesis for %s: %s", name, some_of(missing), fate)
    if unexpected := comparison.unexpected:
        log.warning("%s: no reference for %s: not scored", name, some_of(unexpected))
    if _are_numbers(hypotheses) and not _are_numbers(references):
        log.warning("%s holds only numbers; if they are word ids, give --words=words.txt", name)
    if mode == "present":
        return comparison.of_utterances(hypotheses)
    return comparison


def _are_numbers(table: Transcripts) -> bool:
    return any(table.values()) and all(token.isdecimal() for tokens in table.values() for token in tokens)
