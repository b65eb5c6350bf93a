"""What counts as the same pdf, phone or word when a hypothesis is compared with the reference."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.criteria.segments import Segments
from dtk.hmm.alignment import phone_segments
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions

Lexicon = Sequence[tuple[int, tuple[int, ...]]]  # (word, phones); only mwe needs one


class Labels:
    """The arrays go by transition id, unless they say otherwise. Without a lang, no phone is silence."""

    def __init__(self, transitions: Transitions, lang: Lang | None = None, lexicon: Lexicon = ()) -> None:
        self.transitions, self._lang, self._lexicon = transitions, lang, lexicon
        self.pdfs = transitions.pdfs
        self.silent = np.isin(transitions.phones, list(lang.silence_phones) if lang else [])
        # Each phone but silence is spelt once, by the transition that leaves it.
        self.spelling = packed(transitions.phones * (transitions.is_final & ~self.silent), np.int32)

    @property
    def lang(self) -> Lang:
        if self._lang is None:
            raise DtkError("word boundaries need a lang folder")
        return self._lang

    @cached_property
    def phones(self) -> Array:
        """The phone, wherever it stands in a word. Without a lang, phones that share a pdf count as one."""
        if self._lang is None:
            return self.pdf_phones[self.pdfs]
        return self._lang.base_phones[self.transitions.phones]

    @cached_property
    def speech_phones(self) -> Array:
        """As `phones`, with 0 for silence."""
        return self.phones * ~self.silent

    @cached_property
    def pdf_phones(self) -> Array:
        """By pdf: the first of the phones that shared pdfs link it to."""
        phones, _, pdfs = self.transitions.triples.T
        table = np.zeros(self.transitions.num_pdfs, np.int32)
        table[pdfs] = _linked(zip(phones.tolist(), pdfs.tolist()), phones.max() + 1)[phones]
        return table

    @cached_property
    def stand_ins(self) -> Array:
        """One transition id for all those that share a pdf, so that their weights cancel."""
        ids = np.zeros(self.transitions.num_pdfs, np.int32)
        ids[self.pdfs[1:]] = np.arange(1, len(self.pdfs))
        return ids[self.pdfs]

    def phone_segments(self, alignment: Array) -> Segments:
        _, starts, lengths = phone_segments(self.transitions, alignment)
        return Segments(starts, starts + lengths, self.speech_phones[alignment[starts]])

    def word_classes(self, words: Array) -> Array:
        """An alignment cannot tell homophones apart, so they share a class. Silence and noise are class 0."""
        if words.max(initial=0) >= len(self._word_classes):
            raise UnusableUtterance(f"word {words.max()} of the lattice is not in the lang folder's lexicon")
        return self._word_classes[words]

    def word_segments(self, alignment: Array) -> Segments:
        """The alignment's words and pauses, with their classes."""
        phones, starts, _ = (each.tolist() for each in phone_segments(self.transitions, alignment))
        places = self.lang.word_boundaries
        firsts = [
            k for k, phone in enumerate(phones) if not k or places.get(phone) not in ("internal", "end")
        ]
        words = []
        for first, end in zip(firsts, [*firsts[1:], len(phones)]):
            pause = places.get(phones[first]) == "nonword"
            if (word := 0 if pause else self._word_of.get(tuple(phones[first:end]))) is None:
                raise UnusableUtterance(
                    f"the alignment's word at frame {starts[first]} is not in the lexicon"
                )
            words.append(word)
        bounds = np.array([starts[first] for first in firsts] + [len(alignment)])
        return Segments(bounds[:-1], bounds[1:], self._word_classes[words])

    @cached_property
    def _word_of(self) -> dict[tuple[int, ...], int]:
        return {phones: word for word, phones in self._lexicon}

    @cached_property
    def _word_classes(self) -> Array:
        lexicon, silence = self._lexicon, set(self.lang.silence_phones)
        classes = _linked(lexicon, max(word for word, _ in lexicon) + 1)
        classes[[word for word, phones in lexicon if silence.issuperset(phones)]] = 0
        return classes


def _linked(pairs: Iterable[tuple[int, Hashable]], size: int) -> Array:
    """For each number below `size`, the least one that a chain of shared keys links it to."""
    parents = list(range(size))

    def root(number: int) -> int:
        while parents[number] != number:
            number = parents[number]
        return number

    owners: dict[Hashable, int] = {}
    for number, key in pairs:
        least, other = sorted((root(number), root(owners.setdefault(key, number))))
        parents[other] = least
    return np.array([root(number) for number in range(size)], np.int32)
