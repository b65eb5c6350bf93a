"""The words of a transcript as people type it, and their letters."""

import re
import unicodedata
from collections.abc import Container, Iterator

from dtk.io.text import normalised

MAX_LETTERS = 200
_LONGEST_IDEOGRAPHIC_WORD = 8
_APOSTROPHES = str.maketrans("\u2018\u2019\u02bc`\u00b4\u2010\u2011", "'''''--")
_MARKER = re.compile(r"(\[[^\[\]]{1,200}\]|<[^<>]{1,200}>|\{[^{}]{1,200}\})")
_SPOKEN_SIGNS = "&%@$€£¥+=°"
_SPOKEN_ALONE = ("*", "#")
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Over a text's letter classes: apostrophes join letters, and points, commas and colons join digits.
_WORD = re.compile(r"H+|[L0](?:[L0]|'(?=[L0])|(?<=0)\.(?=0))*|\$")


def folded(word: str) -> str:
    """The form in which words are compared."""
    if word == "#":  # It would start a comment in a lexicon.
        return "\N{FULLWIDTH NUMBER SIGN}"
    return normalised(word.translate(_APOSTROPHES).replace("İ", "i").lower())


def is_marker(word: str) -> bool:
    """Whether it stands for a noise, as [laughter] and <unk> do."""
    return bool(_MARKER.fullmatch(word))


def words_in(text: str, vocabulary: Container[str] = ()) -> list[str]:
    """The words without their punctuation. One whose folded form is in the vocabulary stays whole."""
    visible = "".join(c for c in normalised(text).replace("\u200b", " ") if unicodedata.category(c) != "Cf")
    words = []
    for number, part in enumerate(_MARKER.split(visible.translate(_APOSTROPHES))):
        if number % 2:
            words += ["_".join(part.split())] * (part.lower() not in ("<s>", "</s>", "<eps>"))
        else:
            words += (word for chunk in part.split() for word in _split(chunk, vocabulary))
    return words


def letters_of(word: str) -> str:
    """What is pronounced in a word. Korean syllables and ligatures come apart."""
    letters = unicodedata.normalize("NFKC", folded(word))
    letters = "".join(unicodedata.normalize("NFD", c) if "\uac00" <= c <= "\ud7a3" else c for c in letters)
    return "".join(c for c in letters if _class_of(c) in "LH0$" or letters in _SPOKEN_ALONE)[:MAX_LETTERS]


def _split(chunk: str, vocabulary: Container[str]) -> Iterator[str]:
    classes = "".join(map(_class_of, chunk))
    found = list(_WORD.finditer(classes))
    if not found:
        yield from (sign for sign in _SPOKEN_ALONE if chunk.strip(".,;:!?\"'()") == sign)
        return
    start, end = found[0].start(), found[-1].end()
    # A final full stop is punctuation unless only the form with it is listed, as with "etc."
    for whole in (chunk.strip('.,;:!?"()'), chunk[start:end], chunk):
        if folded(whole) in vocabulary:
            yield whole
            return
    for match in found:
        word = chunk[match.start() : match.end()]
        yield from _ideographic_words(word, vocabulary) if match[0][0] == "H" else [word]


def _ideographic_words(run: str, vocabulary: Container[str]) -> Iterator[str]:
    """The longest listed word at each place, or else one character."""
    while run:
        size = next((n for n in range(_LONGEST_IDEOGRAPHIC_WORD, 1, -1) if run[:n] in vocabulary), 1)
        yield run[:size]
        run = run[size:]


def _class_of(character: str) -> str:
    kind = unicodedata.category(character)[0]
    if kind in "LM":
        return "H" if character >= "\u3400" and re.match(f"[{_HAN}]", character) else "L"
    if kind == "N":
        return "0"
    return "$" if character in _SPOKEN_SIGNS else {"'": "'", ".": ".", ",": ".", ":": "."}.get(character, " ")
