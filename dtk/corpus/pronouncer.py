"""A pronunciation for every word: from a lexicon where it has one, and otherwise from the spelling."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from dtk.corpus.letter_to_sound import Phones, guess_sounds
from dtk.corpus.words import folded, is_marker, letters_of
from dtk.graph.dictionary import Entry
from dtk.graph.preparation import LangSettings

LANG = LangSettings(oov_phone="SPN")
MAX_LETTER_PHONES = 200
_SAMPLE = 200


class Pronouncer:
    """`phones` are a trained model's, if there is one. `noises` are its phones for a noise and a pause."""

    def __init__(
        self,
        lexicon: Iterable[Entry] = (),
        phones: Collection[str] | None = None,
        noises: Sequence[str] = (LANG.oov_phone, LANG.silence_phone),
    ) -> None:
        self._phones, self._noises = phones, noises
        self.vocabulary: dict[str, list[Entry]] = defaultdict(list)  # by folded word
        for entry in lexicon:
            self.vocabulary[folded(entry.word)].append(entry)

    def lacks(self, word: str) -> bool:
        return folded(word) not in self.vocabulary and not is_marker(word)

    def entries(self, words: Iterable[str]) -> list[Entry]:
        """The pronunciations of each different word. Repeats tell which letters are common."""
        counts = Counter(words)
        entries = self._guessed({word: count for word, count in counts.items() if self.lacks(word)})
        for word in counts:
            if listed := self.vocabulary.get(folded(word)):
                exact = [entry for entry in listed if entry.word == word]
                entries += exact or (replace(entry, word=word) for entry in listed)
            elif is_marker(word):
                entries += (Entry(word, (phone,)) for phone in dict.fromkeys(self._noises))
        return sorted(entries, key=lambda entry: entry.word)

    def _guessed(self, counts: dict[str, int]) -> list[Entry]:
        spellings = list(map(letters_of, counts))
        sounds: list[list[Phones | None]] = [[None] * len(letters) for letters in spellings]
        if counts and not self._is_spelled():
            listed = ((word, entries[0]) for word, entries in self.vocabulary.items() if not is_marker(word))
            sounds = guess_sounds([(word, entry.phones) for word, entry in listed], spellings)
        phones = self._phones
        if phones is None:
            uses = Counter[str]()
            for letters, count in zip(spellings, counts.values()):
                uses.update({phone: count for letter in letters for phone in _own_phones(letter)})
            phones = {phone for phone, _ in uses.most_common(MAX_LETTER_PHONES)}

        def spelled(letter: str) -> Phones:
            choices = (_own_phones(each) for each in (letter, unicodedata.normalize("NFD", letter)[0]))
            return next((each for each in choices if each[0] in phones), (self._noises[0],))

        entries = []
        for word, letters, guesses in zip(counts, spellings, sounds):
            parts = (spelled(letter) if guess is None else guess for letter, guess in zip(letters, guesses))
            entries.append(Entry(word, sum(parts, ()) or (self._noises[0],)))
        return entries

    def _is_spelled(self) -> bool:
        """Whether the lexicon's phones are just letters, so that there is nothing to learn from it."""
        sample = list(self.vocabulary.items())[:: len(self.vocabulary) // _SAMPLE + 1]
        same = sum(
            entries[0].phones == sum(map(_own_phones, letters_of(word)), ()) for word, entries in sample
        )
        return same >= 0.8 * sum(not is_marker(word) for word, _ in sample)


def _own_phones(letter: str) -> Phones:
    """A digit or a sign is a whole word, and an ideograph a syllable, so they get more than one phone."""
    if unicodedata.category(letter)[0] not in "LM":
        return tuple(letter.replace("#", "hash") + part for part in "abc")
    return (f"{letter}a", f"{letter}b") if unicodedata.name(letter, "").startswith("CJK") else (letter,)
