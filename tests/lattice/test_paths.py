import numpy as np
import pytest

from dtk.core.errors import UnusableUtterance
from dtk.lattice.oracle import oracle_path
from dtk.lattice.paths import best_path, best_paths, n_best, path_lattice, words_of
from dtk.lattice.posteriors import frame_posteriors
from dtk.lattice.prune import keep_best_arcs, prune
from tests.lattice.examples import all_paths, distance, hypotheses, lattice_of, random_lattice

LATTICES = [random_lattice(seed, dead_ends=seed % 2) for seed in range(12)]
each_lattice = pytest.mark.parametrize("lattice", LATTICES)


@each_lattice
def test_n_best_lists_every_path_in_order(lattice):
    costs = lattice.costs(0.1)
    costs[np.flatnonzero(lattice.source == 0)[1:2]] = np.inf
    ranked = sorted((costs[path].sum(), path) for path in all_paths(lattice))
    expected = [path for cost, path in ranked if cost < np.inf]
    assert [path.tolist() for path in n_best(lattice, costs, 10**6)] == expected
    assert [path.tolist() for path in n_best(lattice, costs, 3)] == expected[:3]
    assert best_path(lattice, costs).tolist() == expected[0]
    assert hypotheses(path_lattice(lattice, np.array(expected[0])))[0] in hypotheses(lattice)


@each_lattice
def test_best_paths_under_several_settings(lattice):
    terms = np.stack([lattice.graph_cost, lattice.acoustic_cost], 1)
    weights = np.random.default_rng(0).normal(size=(2, 9))
    for path, costs in zip(best_paths(lattice, terms, weights), (terms @ weights).T):
        assert path.tolist() == min(all_paths(lattice), key=lambda each: costs[each].sum())


@each_lattice
def test_pruning_keeps_the_arcs_of_paths_within_the_beam(lattice):
    costs, paths = lattice.costs(0.1), all_paths(lattice)
    least = min(costs[path].sum() for path in paths)
    for beam in (0, 1, np.inf):
        arcs = {arc for path in paths if costs[path].sum() <= least + beam for arc in path}
        pruned = prune(lattice, costs, beam)
        assert sorted(pruned.graph_cost) == sorted(lattice.graph_cost[list(arcs)])
        assert set(hypotheses(pruned)) <= set(hypotheses(lattice))
    assert len(hypotheses(keep_best_arcs(lattice, costs, 1))) == 1
    assert keep_best_arcs(lattice, costs, 10).num_arcs <= 10


@each_lattice
def test_the_oracle_path_is_the_nearest(lattice):
    for reference in ([], [1], [3, 1, -1, 2], [1, 2, 3] * 4):
        path = oracle_path(lattice, reference)
        assert path.tolist() in all_paths(lattice)
        least = min(distance(reference, each.words) for each in hypotheses(lattice))
        assert distance(reference, words_of(lattice, path)) == least


@each_lattice
def test_frame_posteriors_equal_enumeration(lattice):
    paths = hypotheses(lattice)
    expected, found = np.zeros((2, lattice.num_frames, 4))
    for each in paths:
        expected[np.arange(lattice.num_frames), each.alignment] += np.exp(-each.cost())
    weights = frame_posteriors(lattice, lattice.costs(0.1))
    found[weights.frame, weights.transition] = weights.value
    np.testing.assert_allclose(found, expected / expected[0].sum())


def test_a_dead_end_takes_no_posterior():
    arcs = [(0, dest, 1, -np.log(p), 0, [id_]) for id_, dest, p in ((1, 2, 0.3), (2, 2, 0.1), (3, 1, 0.6))]
    lattice = lattice_of(arcs)
    weights = frame_posteriors(lattice, lattice.costs(0.1))
    assert dict(zip(weights.transition, weights.value)) == pytest.approx({1: 0.75, 2: 0.25})


def test_no_path_is_unusable():
    lattice = LATTICES[0]
    for find in (best_path, lambda *arguments: n_best(*arguments, 2)):
        with pytest.raises(UnusableUtterance, match="no complete path"):
            find(lattice, np.full(lattice.num_arcs, np.inf))
