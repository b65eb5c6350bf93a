"""A language of five words, random lattices in it, and every criterion by enumeration."""

from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from dtk.core.lattice import Lattice
from dtk.core.scores import Scores
from dtk.criteria.labels import Labels
from dtk.graph.lexicon import read_pronunciations
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import Tree
from dtk.stages.graphs.prepare_lang import prepare_lang

LEXICON = "A a\nB b\nBEE b\nAB a b\nEITHER a a\nEITHER b a\n"
HOMOPHONES = {"BEE": "B"}
SLOT = 8  # frames between a lattice's nodes


class Piece(NamedTuple):
    """A word, or a pause (word 0), with its phones and each one's transition ids."""

    word: int
    phones: tuple
    ids: tuple

    @property
    def alignment(self):
        return [each for phone in self.ids for each in phone]


def alignment_of(pieces):
    return np.array([each for piece in pieces for each in piece.alignment], np.int32)


class Toy:
    def __init__(self, folder):
        (folder / "lexicon.txt").write_text(LEXICON)
        self.folder = folder / "lang"
        prepare_lang(folder / "lexicon.txt", self.folder)
        self.lang = lang = Lang.read(self.folder)
        self.tree = Tree.monophone(lang.topology, lang.phone_sets)
        self.transitions = Transitions.from_tree(lang.topology, self.tree)
        lexicon = read_pronunciations(self.folder, lang)
        self.labels = Labels(self.transitions, lang, lexicon)
        spoken = [entry for entry in lexicon if entry[1][0] not in lang.silence_phones]
        self.entries = [*spoken, (0, (lang.optional_silence,))]

    def phone(self, rng, phone, frames):
        t, states = self.transitions, [0, 1, 4, 5] if phone in self.lang.silence_phones else [0, 1, 2, 3]
        ids = []
        for (state, following), loops in zip(pairwise(states), rng.multinomial(frames - 3, [1 / 3] * 3)):
            (move,) = np.flatnonzero(
                (t.phones == phone) & (t.hmm_states == state) & (t.next_states == following)
            )
            ids += [move] + [t.self_loops[move]] * loops
        return tuple(ids)

    def piece(self, rng, frames, entry=None):
        word, phones = entry or self.entries[rng.integers(len(self.entries))]
        lengths = 3 + rng.multinomial(frames - 3 * len(phones), np.ones(len(phones)) / len(phones))
        return Piece(word, phones, tuple(self.phone(rng, *each) for each in zip(phones, lengths)))

    def spoken(self, rng, *names):
        """Each word's first pronunciation in a slot of its own; <eps> is a pause."""
        entries = [next(e for e in self.entries if e[0] == self.lang.words.ids[name]) for name in names]
        return [self.piece(rng, SLOT, entry) for entry in entries]

    def problem(self, seed, missing=False):
        """Three slots, with three choices in each and one that spans two."""
        rng = np.random.default_rng(seed)
        spans = [(0, 1)] * 3 + [(0, 2)] + [(1, 2)] * 3 + [(1, 3)] + [(2, 3)] * 3
        pieces = [self.piece(rng, SLOT * (end - start)) for start, end in spans]
        reference = [self.piece(rng, SLOT, pieces[arc][:2]) for arc in (0, 4, 8)]
        if missing:
            reference = [
                self.piece(rng, 6, self.entries[rng.integers(len(self.entries) - 1)]) for _ in range(4)
            ]
        table = np.round(rng.normal(size=(3 * SLOT, self.transitions.num_pdfs)) * 256) / 128
        return Problem(self, lattice_of(rng, spans, pieces), pieces, reference, table)

    def scores(self, table):
        return Scores.from_table(table, self.transitions.pdfs)


def lattice_of(rng, spans, pieces):
    source, dest = np.array(spans).T
    offsets = np.cumsum([0] + [len(piece.alignment) for piece in pieces])
    costs = np.round(rng.random((2, len(spans))) * 3, 6)
    times = SLOT * np.arange(dest.max() + 1)
    return Lattice(times, source, dest, [p.word for p in pieces], *costs, offsets, alignment_of(pieces))


class Problem(NamedTuple):
    toy: Toy
    lattice: Lattice
    pieces: list  # by arc
    reference: list
    table: np.ndarray

    def paths(self, node=0):
        if node == self.lattice.num_nodes - 1:
            return [[]]
        arcs = np.flatnonzero(self.lattice.source == node)
        return [[arc, *rest] for arc in arcs for rest in self.paths(self.lattice.dest[arc])]

    def enumerated(self, settings):
        """The objective, from its definition."""
        toy, lattice, truth = self.toy, self.lattice, alignment_of(self.reference)
        paths, costs = self.paths(), lattice.costs(settings.acoustic_scale, settings.lm_scale)
        if settings.n_best:
            paths = sorted(paths, key=lambda path: costs[path].sum())[: settings.n_best]
        hypotheses = [[self.pieces[arc] for arc in path] for path in paths]
        graph_costs = [lattice.graph_cost[path].sum() for path in paths]
        if _spelling(self.reference) not in map(_spelling, hypotheses):
            hypotheses.append(self.reference)
            graph_costs.append(max(graph_costs) + 10)
        right = np.array([_spelling(each) == _spelling(self.reference) for each in hypotheses])
        ids = np.array([alignment_of(each) for each in hypotheses])
        pdfs, phones = toy.transitions.pdfs, toy.lang.base_phones[toy.transitions.phones]
        acoustic = self.table[np.arange(len(truth)), pdfs[ids]].sum(1)
        p = np.exp(settings.acoustic_scale * acoustic - settings.lm_scale * np.array(graph_costs))
        p /= p.sum()
        match settings.criterion:
            case "mmi":
                return np.log(p[right].sum())
            case "bmmi":
                return np.log(
                    p[right].sum() / (p @ np.exp(settings.boost * (phones[ids] != phones[truth]).sum(1)))
                )
            case "sentence":
                return p[right].sum()
            case "mce":
                return 1 - 1 / (1 + (p[right].sum() / p[~right].sum()) ** settings.slope)
            case "smbr":
                return p @ (pdfs[ids] == pdfs[truth]).sum(1)
            case "mpfe":
                return p @ (phones[ids] == phones[truth]).sum(1)
        accuracy = _exact_accuracy if settings.n_best else _povey_accuracy
        reference = self._segments(self.reference, settings.criterion)
        return p @ [accuracy(self._segments(each, settings.criterion), reference) for each in hypotheses]

    def _segments(self, pieces, criterion):
        """(name, frames) for all but silence."""
        lang, time, segments = self.toy.lang, 0, []
        for piece in pieces:
            word = lang.words.names[piece.word]
            units = [(HOMOPHONES.get(word, word), piece.alignment)]
            if criterion == "mpe":
                units = [(lang.base_names[phone], ids) for phone, ids in zip(piece.phones, piece.ids)]
            for name, ids in units:
                segments += [(name, set(range(time, time + len(ids))))] * (piece.word != 0)
                time += len(ids)
        return segments


def _spelling(pieces):
    return [phone for piece in pieces if piece.word for phone in piece.phones]


def _povey_accuracy(hypothesis, reference):
    return sum(
        max(((1 + (name == true)) * len(frames & span) / len(span) for true, span in reference), default=0)
        - 1
        for name, frames in hypothesis
    )


def _exact_accuracy(hypothesis, reference):
    distance = np.add.outer(np.arange(len(hypothesis) + 1), np.arange(len(reference) + 1))
    for i, j in product(range(len(hypothesis)), range(len(reference))):
        swap = distance[i, j] + (hypothesis[i][0] != reference[j][0])
        distance[i + 1, j + 1] = min(swap, distance[i, j + 1] + 1, distance[i + 1, j] + 1)
    return len(reference) - distance[-1, -1]


def dense(weights, classes, frames):
    """(frames, classes), given each transition id's class."""
    table = np.zeros((frames, classes.max() + 1))
    np.add.at(table, (weights.frame, classes[weights.transition]), weights.value)
    return table


def net(sides, classes, frames, prefix=""):
    return dense(sides[prefix + "num"], classes, frames) - dense(sides[prefix + "den"], classes, frames)
