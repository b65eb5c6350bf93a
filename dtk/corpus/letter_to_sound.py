"""Learns from a lexicon how letters sound among their neighbours."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from dtk.core.arrays import Array, offsets_of, packed
from dtk.core.jit import kernel

Phones = tuple[str, ...]
_MOST_PHONES = 3  # for one letter
_MAX_EXAMPLES = 30_000
_ITERATIONS = 6
_TIE = 1.000001  # Rounding must not decide which of a doubled letter is silent.
_CONTEXTS = ((3, 3), (2, 3), (2, 2), (1, 2), (1, 1), (0, 1), (0, 0))  # letters before and after


def guess_sounds(examples: Sequence[tuple[str, Phones]], words: Sequence[str]) -> list[list[Phones | None]]:
    """The commonest phones of each letter in its widest known context, or None for an unknown letter."""
    usable = [(word, phones) for word, phones in examples if 0 < len(phones) <= _MOST_PHONES * len(word)]
    usable = usable[:: len(usable) // _MAX_EXAMPLES + 1]
    seen = {key: Counter[Phones]() for word in words for keys in _contexts(word) for key in keys}
    sizes = iter(_phones_per_letter(usable).tolist() if usable else ())
    for word, phones in usable:
        for keys, size in zip(_contexts(word), sizes):
            for key in reversed(keys):
                if key not in seen:
                    break
                seen[key][phones[:size]] += 1
            phones = phones[size:]
    return [
        [
            next((seen[key].most_common(1)[0][0] for key in keys if seen[key]), None)
            for keys in _contexts(word)
        ]
        for word in words
    ]


def _contexts(word: str) -> Iterator[list[str]]:
    """Each context's length tells its shape."""
    padded = f"   {word}   "
    for place in range(3, len(word) + 3):
        yield [padded[place - before : place + after + 1] for before, after in _CONTEXTS]


def _phones_per_letter(examples: Sequence[tuple[str, Phones]]) -> Array:
    """By expectation-maximisation, where a letter draws a number of phones and then each phone."""

    def numbered(sequences: Sequence[Sequence[str]]) -> tuple[Array, Array]:
        ids = np.unique([symbol for each in sequences for symbol in each], return_inverse=True)[1]
        return packed(ids, np.int32), offsets_of([len(each) for each in sequences])

    spelling, sound = (numbered(side) for side in zip(*examples))
    num_letters = int(spelling[0].max()) + 1
    tables = np.tile([0.2, 0.7, 0.08, 0.02], (num_letters, 1)), np.ones((num_letters, sound[0].max() + 1))
    for _ in range(_ITERATIONS):
        counts = np.full_like(tables[0], 1e-3), np.full_like(tables[1], 1e-3)
        sizes = _expect(*spelling, *sound, *tables, *counts)
        tables = counts[0] / counts[0].sum(1, keepdims=True), counts[1] / counts[1].sum(1, keepdims=True)
    return sizes


@kernel
def _expect(
    letters: Array,
    letter_offsets: Array,
    phones: Array,
    phone_offsets: Array,
    size_odds: Array,
    phone_odds: Array,
    size_counts: Array,
    phone_counts: Array,
) -> Array:
    """Add up the expected counts, and return how many phones each letter takes on a likely path."""
    sizes = np.zeros(len(letters), np.int32)
    for entry in range(len(letter_offsets) - 1):
        word = letters[letter_offsets[entry] : letter_offsets[entry + 1]]
        said = phones[phone_offsets[entry] : phone_offsets[entry + 1]]
        forward, flow = np.zeros((len(word) + 1, len(said) + 1)), np.zeros((len(word) + 1, len(said) + 1))
        ways = np.zeros((len(word), len(said) + 1, _MOST_PHONES + 1))
        forward[0, 0] = flow[-1, -1] = 1.0
        for i in range(len(word)):
            for j in range(len(said) + 1):
                drawn = 1.0
                for size in range(min(j, _MOST_PHONES) + 1):
                    ways[i, j, size] = forward[i, j - size] * size_odds[word[i], size] * drawn
                    forward[i + 1, j] += ways[i, j, size]
                    drawn *= phone_odds[word[i], said[j - size - 1]] if size < j else 0.0
        left = len(said)
        for i in range(len(word) - 1, -1, -1):
            chosen = 0
            for j in range(len(said) + 1):
                for size in range(min(j, _MOST_PHONES) + 1):
                    share = flow[i + 1, j] * ways[i, j, size] / max(forward[i + 1, j], 1e-300)
                    flow[i, j - size] += share
                    size_counts[word[i], size] += share
                    for k in range(j - size, j):
                        phone_counts[word[i], said[k]] += share
                    if j == left and ways[i, j, size] > _TIE * ways[i, j, chosen]:
                        chosen = size
            sizes[letter_offsets[entry] + i] = chosen
            left -= chosen
    return sizes
