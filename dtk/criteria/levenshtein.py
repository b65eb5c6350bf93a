"""Minimum Bayes risk over an N-best list, with accuracy as the reference's length less the edit distance."""

from collections.abc import Callable

import numpy as np

from dtk.core.arrays import Array, offsets_of
from dtk.core.lattice import Lattice
from dtk.criteria.contest import Contest
from dtk.criteria.outcome import Outcome
from dtk.lattice.layout import assembled
from dtk.lattice.paths import alignment_of, n_best, words_of
from dtk.scoring.errors import count_errors


def n_best_list(lattice: Lattice, costs: Array, n: int) -> Lattice:
    """The best paths, as chains that share only the first and last nodes."""
    paths = n_best(lattice, costs, n)
    arcs, bounds = np.concatenate(paths), offsets_of([len(path) for path in paths])
    inner = np.ones(len(arcs), bool)
    inner[bounds[1:] - 1] = False
    dest = np.where(inner, inner.cumsum(), inner.sum() + 1)
    source = np.roll(dest * inner, 1)
    times = np.concatenate(([0], lattice.times[lattice.dest[arcs[inner]]], [lattice.num_frames]))
    labels = lattice.word[arcs], lattice.graph_cost[arcs], lattice.acoustic_cost[arcs]
    return assembled(times, source, dest, *labels, lattice.offsets[arcs], lattice.transitions)


def exact_mwe(contest: Contest) -> Outcome:
    labels, lattice = contest.labels, contest.lattice
    reference = labels.word_segments(contest.alignment).label
    return _exact(contest, reference, lambda path: labels.word_classes(words_of(lattice, path)))


def exact_mpe(contest: Contest) -> Outcome:
    labels, lattice = contest.labels, contest.lattice
    spelling = labels.speech_phones * labels.transitions.is_final
    return _exact(contest, spelling[contest.alignment], lambda path: spelling[alignment_of(lattice, path)])


def _exact(contest: Contest, reference: Array, spell: Callable[[Array], Array]) -> Outcome:
    """In a list of chains, a path's first arc is its own, and carries its accuracy."""

    def tokens(symbols: Array) -> list[str]:
        return list(map(str, symbols[symbols != 0].tolist()))

    lattice, truth = contest.lattice, tokens(reference)
    accuracy = np.zeros(lattice.num_arcs)
    for path in n_best(lattice, np.zeros(lattice.num_arcs), lattice.num_arcs):
        errors = 0 if contest.added and path[0] == 0 else count_errors(truth, tokens(spell(path))).errors
        accuracy[path[0]] = len(truth) - errors
    return contest.expected_accuracy(lattice, accuracy)
