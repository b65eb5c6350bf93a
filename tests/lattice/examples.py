"""Small lattices, and their paths by enumeration."""

from typing import NamedTuple

import numpy as np

from dtk.core.arrays import offsets_of
from dtk.core.lattice import Lattice


class Hypothesis(NamedTuple):
    words: tuple
    alignment: tuple
    graph: float
    acoustic: float

    def cost(self, scale=0.1):
        return self.graph + scale * self.acoustic


def lattice_of(arcs):
    """From (source, dest, word, graph cost, acoustic cost, transition ids), with source < dest."""
    source, dest, word, graph, acoustic, strings = zip(*sorted(arcs, key=lambda arc: arc[0]))
    times = np.zeros(max(dest) + 1, int)
    for before, after, string in zip(source, dest, strings):
        times[after] = max(times[after], times[before] + len(string))
    ids = [each for string in strings for each in string]
    return Lattice(times, source, dest, word, graph, acoustic, offsets_of(list(map(len, strings))), ids)


def random_lattice(seed, nodes=9, words=3, wordless=0.5, dead_ends=False):
    """Several paths share each word sequence, and some arcs have no frames."""
    rng = np.random.default_rng(seed)
    times = offsets_of(rng.integers(0, 3, nodes - 1))
    dead = int(rng.integers(2, nodes - 2)) if dead_ends else -1
    pairs = [(a, b) for a in range(nodes) for b in range(a + 1, min(a + 4, nodes)) if a != dead]
    arcs = [
        (
            a,
            b,
            rng.integers(1, words + 1) * (rng.random() > wordless),
            rng.normal(1),
            10 * rng.normal(),
            string,
        )
        for a, b in pairs
        for _ in range((b == a + 1 or b - 1 == dead) + (rng.random() < 0.5))
        for string in [rng.integers(1, 4, times[b] - times[a])]
    ]
    lattice = lattice_of(arcs)
    lattice.times[:] = times
    return lattice


def all_paths(lattice, node=0):
    if node == lattice.num_nodes - 1:
        return [[]]
    arcs = np.flatnonzero(lattice.source == node).tolist()
    return [[arc, *rest] for arc in arcs for rest in all_paths(lattice, lattice.dest[arc])]


def hypotheses(lattice):
    """Every path, sorted; the lattice's own invariants are checked on the way."""
    assert np.all(lattice.source < lattice.dest) and np.all(np.diff(lattice.source) >= 0)
    assert np.array_equal(lattice.times[lattice.dest] - lattice.times[lattice.source], lattice.lengths)
    strings = [each.tolist() for each in np.split(lattice.transitions, lattice.offsets[1:-1])]
    return sorted(
        Hypothesis(
            tuple(word for word in lattice.word[path].tolist() if word),
            tuple(each for arc in path for each in strings[arc]),
            lattice.graph_cost[path].sum(),
            lattice.acoustic_cost[path].sum(),
        )
        for path in all_paths(lattice)
    )


def assert_same(ours, theirs, tolerance=1e-6):
    assert [each[:2] for each in ours] == [each[:2] for each in theirs]
    np.testing.assert_allclose([each[2:] for each in ours], [each[2:] for each in theirs], atol=tolerance)


def distance(left, right):
    row = list(range(len(right) + 1))
    for i, a in enumerate(left, 1):
        above, row = row, [i]
        for j, b in enumerate(right):
            row.append(min(above[j] + (a != b), above[j + 1] + 1, row[j] + 1))
    return row[-1]
