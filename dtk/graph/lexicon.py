"""The lexicon of a lang folder, and its transducer L from phones to words."""

import logging
import math
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.graph.dictionary import Odds
from dtk.hmm.lang import BACKOFF, Lang, parse_ids, write_rows
from dtk.io.fst import write_graph
from dtk.io.symbols import Symbols
from dtk.io.text import numbered_lines

log = logging.getLogger(__name__)
Pronunciation = tuple[int, tuple[int, ...]]  # A word and its phones.
_LEAST = 0.01  # Dictionaries round rare events to 0, which must not make a transcript impossible.


@dataclass(frozen=True, eq=False)
class Lexicon:
    pronunciations: dict[Pronunciation, Odds]
    silence_probability: float = 0.5  # Of a pause after a word that has no figure of its own; 0 for none.
    edges: Odds = Odds()  # The pause after the utterance's start, and the factors for its end.


def disambiguation_numbers(pronunciations: list[Pronunciation]) -> list[int]:
    """The n of the #n that each needs to be unlike every other and a prefix of none, or 0."""
    counts = Counter(phones for _, phones in pronunciations)
    ordered = sorted(counts)
    prefixes = {phones for phones, after in pairwise(ordered) if after[: len(phones)] == phones}
    used: Counter[tuple[int, ...]] = Counter()
    numbers = []
    for _, phones in pronunciations:
        used[phones] += counts[phones] > 1 or phones in prefixes
        numbers.append(used[phones])
    return numbers


def lexicon_graph(lang: Lang, lexicon: Lexicon, disambiguate: bool = False) -> Graph:
    """L, sorted by word. With `disambiguate` it is L_disambig, which can be determinized with a grammar."""
    pauses = lexicon.silence_probability > 0 and lang.optional_silence > 0
    every_odds = {lexicon.edges, *lexicon.pronunciations.values()}
    word_dependent = pauses and any(odds.after_silence != odds.after_speech for odds in every_odds)
    # Words start from the state after speech, and from the one after silence if that is another.
    start, speech, pause = (0, 1, 2) if pauses else (0, 0, 0)
    silence = 3 if word_dependent else speech
    num_states = max(pause, silence) + 1
    arcs: list[tuple[int, int, int, int, float]] = []

    def sources(odds: Odds) -> list[tuple[int, float]]:
        if word_dependent:
            return [(speech, max(odds.after_speech, _LEAST)), (silence, max(odds.after_silence, _LEAST))]
        return [(speech, 1.0)]

    def dests(odds: Odds) -> list[tuple[int, float]]:
        chance = lexicon.silence_probability
        if odds.silence_after is not None:
            chance = min(max(odds.silence_after, _LEAST), 1 - _LEAST)
        return [(speech, 1 - chance), (pause, chance)] if pauses else [(speech, 1.0)]

    def add_path(
        ins: list[tuple[int, float]], labels: list[int], word: int, outs: list[tuple[int, float]]
    ) -> None:
        nonlocal num_states
        for label in labels[:-1]:
            arcs.extend((state, num_states, label, word, weight) for state, weight in ins)
            ins, word, num_states = [(num_states, 1.0)], 0, num_states + 1
        arcs.extend(
            (state, dest, labels[-1], word, weight * more) for state, weight in ins for dest, more in outs
        )

    numbers = disambiguation_numbers(list(lexicon.pronunciations))
    if disambiguate and max(numbers) + 1 + pauses > len(lang.disambig):
        raise DtkError("the lang folder has too few disambiguation symbols for its lexicon")
    if pauses:
        add_path([(start, 1.0)], [0], 0, dests(lexicon.edges))
        add_path(
            [(pause, 1.0)], [lang.optional_silence, *lang.disambig[-1:] * disambiguate], 0, [(silence, 1.0)]
        )
    for ((word, phones), odds), number in zip(lexicon.pronunciations.items(), numbers):
        labels = [*phones, lang.disambig[number]] if disambiguate and number else list(phones)
        add_path(
            [(state, weight * odds.probability) for state, weight in sources(odds)], labels, word, dests(odds)
        )
    final = np.full(num_states, np.inf)
    for state, weight in sources(lexicon.edges):
        final[state] = 0 - math.log(weight)
        if disambiguate:
            arcs.append((state, state, lang.disambig[0], lang.words.ids[BACKOFF], 1.0))
    source, dest, ilabel, olabel, weights = np.array(sorted(arcs, key=lambda arc: arc[3])).T
    return Graph.from_arcs(source, dest, ilabel, olabel, 0 - np.log(weights), final)


def write_lang(folder: Path, lang: Lang, lexicon: Lexicon) -> None:
    graphs = {"L_disambig.fst": lexicon_graph(lang, lexicon, True), "L.fst": lexicon_graph(lang, lexicon)}
    if (folder / "G.fst").exists() and _numbers_words_otherwise(folder / "words.txt", lang):
        log.warning("%s is for the old words.txt; make it again, as with compile-lm", folder / "G.fst")
    lang.write(folder)
    listed = [(0, (lang.optional_silence,))] * (lang.optional_silence > 0) + sorted(lexicon.pronunciations)
    write_rows(folder / "phones/align_lexicon.int", ([word, word, *phones] for word, phones in listed))
    words, names = lang.words.names, lang.phones.names
    named = ([words[word], words[word], *(names[phone] for phone in phones)] for word, phones in listed)
    write_rows(folder / "phones/align_lexicon.txt", named)
    for name, graph in graphs.items():
        write_graph(folder / name, graph)


def _numbers_words_otherwise(path: Path, lang: Lang) -> bool:
    return path.exists() and Symbols.read(path).ids != lang.words.ids


def read_pronunciations(folder: Path, lang: Lang) -> list[Pronunciation]:
    path = folder / "phones/align_lexicon.int"
    found = []
    for number, line in numbered_lines(path):
        fields, place = line.split(), f"{path}:{number}"
        if len(fields) < 3:
            raise DtkError(f"{place}: expected a word, the word again, and its phones")
        if word := parse_ids(place, fields[:1], lang.words.names)[0]:
            found.append((word, tuple(parse_ids(place, fields[2:], lang.topology.hmms))))
    return found
