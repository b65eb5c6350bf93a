"""Pronouncing dictionaries as people write them: Kaldi's, CMUdict's and the Montreal Forced Aligner's."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from dtk.core.errors import DtkError
from dtk.hmm.lang import BACKOFF, SENTENCE_MARKS
from dtk.io.files import Name
from dtk.io.text import numbered_lines

MAX_PHONES = 1_000
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_COMMENT = re.compile(r"^;;;.*|(^|\s)#+(\s.*|$)")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_STRESS = re.compile(r"(?<=\D)[0-2]$|[\u02c8\u02cc]")
_HEADINGS = re.compile(
    r"words?\s+(prob\w*\s+)?(pronunciations?|phones|phonemes|transcription)", re.IGNORECASE
)


@dataclass(frozen=True)
class Odds:
    """A pronunciation's columns in Kaldi's lexiconp_silprob.txt."""

    probability: float = 1.0
    silence_after: float | None = None  # The probability of a pause after it; by default, the lexicon's.
    after_silence: float = 1.0  # Factors for its following a pause, and a word.
    after_speech: float = 1.0


@dataclass(frozen=True)
class Entry:
    word: str
    phones: tuple[str, ...]
    odds: Odds = Odds()


def read_dictionary(name: Name) -> list[Entry]:
    """Each line is a word, perhaps with `(2)`; none, one or four numbers (see Odds); and its phones."""
    lines = [(number, text) for number, line in numbered_lines(name) if (text := _COMMENT.sub("", line))]
    if lines and _HEADINGS.fullmatch(lines[0][1]):
        del lines[0]
    if not lines:
        raise DtkError(f"{name}: the lexicon has no words")
    _check_separators(name, lines)
    rows = [(f"{name}:{number}", line.split()) for number, line in lines]
    # Some phone sets use digits, so a bare 1 is a probability only in a file that clearly has them.
    seconds = {fields[1] for _, fields in rows if len(fields) > 1}
    weighted = seconds == {"1"} or any(
        _NUMBER.fullmatch(field) and not field.isdecimal() for field in seconds
    )
    entries = (_entry(place, fields, weighted) for place, fields in rows)
    return [entry for entry in entries if entry.word not in SENTENCE_MARKS]


def without_stress(entries: Iterable[Entry]) -> list[Entry]:
    """Drop ARPAbet's stress digits and the IPA's stress marks."""

    def plain(entry: Entry) -> Entry:
        phones = tuple(filter(None, (_STRESS.sub("", phone) for phone in entry.phones)))
        return replace(entry, phones=phones or entry.phones)

    return list(map(plain, entries))


def stray_phones(entries: Sequence[Entry]) -> dict[str, str]:
    """The phones that occur once, each with its word, if that is unusual here: a title or a slip, perhaps."""
    counts = Counter(phone for entry in entries for phone in entry.phones)
    spoken = (entry for entry in entries if entry.word[0] not in "<[!")  # Noise words have their own phones.
    strays = {phone: entry.word for entry in spoken for phone in entry.phones if counts[phone] == 1}
    return strays if 50 * len(strays) <= len(entries) else {}


def _check_separators(name: Name, lines: list[tuple[int, str]]) -> None:
    """Refuse the layouts that would otherwise be read, wrongly, as odd words and phones."""
    exported = [number for number, line in lines if re.match(r'[^\s,;|]+\s?[,;|]|"[^"]*"(\s|$)', line)]
    exported += [number for number, line in lines if line.endswith('"') and '\t"' in line]
    if 2 * len(exported) > len(lines):
        raise DtkError(
            f"{name}:{exported[0]}: separate the word and its phones with spaces or tabs, "
            "without commas, semicolons or quotes"
        )
    tabbed = [(number, line.partition("\t")[0].strip()) for number, line in lines if "\t" in line]
    spaced = [(number, word) for number, word in tabbed if " " in word]
    if spaced and 2 * len(tabbed) > len(lines) > 2 * len(spaced):
        raise DtkError(f"{name}:{spaced[0][0]}: the word {spaced[0][1]!r} holds a space; join it with _")


def _entry(place: str, fields: list[str], weighted: bool) -> Entry:
    word, phones = _VARIANT.sub("", fields[0]), fields[1:]
    if weighted and phones and phones[0].lower() in ("nan", "inf"):
        raise DtkError(f"{place}: the probability of {word} is {phones[0]}, which is not a number")
    count = 0
    if weighted and phones and _NUMBER.fullmatch(phones[0]):
        count = 4 if len(phones) > 3 and all(map(_NUMBER.fullmatch, phones[:4])) else 1
    numbers, phones = [float(field.replace(",", ".")) for field in phones[:count]], phones[count:]
    odds = Odds(*numbers)
    if not 1 <= len(phones) <= MAX_PHONES:
        raise DtkError(
            f"{place}: {word} has {len(phones)} phones; give the word, a space, and 1 to {MAX_PHONES}"
        )
    if word in ("<eps>", BACKOFF):
        raise DtkError(f"{place}: {word} is reserved, and cannot be a word")
    for phone in phones:
        if phone == "<eps>" or phone.startswith("#") or (_NUMBER.fullmatch(phone) and not phone.isdecimal()):
            raise DtkError(f"{place}: {phone} cannot be a phone")
    if not (0 < odds.probability <= 1 and 0 <= (odds.silence_after or 0) <= 1):
        raise DtkError(f"{place}: the probabilities of {word} must be above 0 and at most 1")
    if not (0 <= odds.after_silence < math.inf and 0 <= odds.after_speech < math.inf):
        raise DtkError(f"{place}: the silence corrections of {word} must not be negative")
    return Entry(word, tuple(phones), odds)
