import numpy as np
import pytest
from scipy.special import logsumexp

from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.infer import search as search_module
from dtk.infer.forward_backward import forward_backward
from dtk.infer.search import Beams, NoPath, search, search_each
from dtk.infer.search_graph import SearchGraph
from tests.infer.problems import lattice_paths, random_graph, random_scores, scored_paths

WIDE = Beams(beam=1e4)


def problem(seed, frames=5, states=4):
    rng = np.random.default_rng(seed)
    graph, scores = random_graph(rng, states), random_scores(rng, frames)
    return graph, SearchGraph(graph, scores.pdfs), scores


def best_cost(searched, scores, beams):
    return search(searched, scores, beams, 1.0, allow_partial=True).costs(1.0).sum()


@pytest.mark.parametrize("seed", range(10))
def test_the_best_path_is_the_enumerated_one(seed):
    graph, searched, scores = problem(seed)
    labels, words, cost = min(scored_paths(graph, scores, 0.5), key=lambda path: path[2])
    best = search(searched, scores, WIDE, 0.5)
    assert best.costs(0.5).sum() == pytest.approx(cost, abs=1e-4)
    assert tuple(best.transitions) == labels
    assert tuple(best.word[best.word > 0]) == words


@pytest.mark.parametrize("seed", range(10))
def test_forward_backward_over_the_search_equals_enumeration(seed):
    graph, searched, scores = problem(seed)
    paths = scored_paths(graph, scores, 0.5)
    log_total = logsumexp([-cost for *_, cost in paths])
    expected = np.zeros((5, 7))
    for labels, _, cost in paths:
        expected[np.arange(5), labels] += np.exp(-cost - log_total)
    lattice = search(searched, scores, WIDE, 0.5, 1e4)
    found = forward_backward(lattice, lattice.costs(0.5))
    posteriors = np.zeros((5, 7))
    np.add.at(posteriors, (lattice.frames, lattice.transitions), found.arcs[lattice.lengths > 0])
    assert found.log_total == pytest.approx(log_total, abs=1e-4)
    np.testing.assert_allclose(posteriors, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_a_lattice_holds_the_paths_within_its_beam_and_no_needless_arc(seed):
    graph, searched, scores = problem(seed)
    expected = np.sort([cost for *_, cost in scored_paths(graph, scores, 1.0)])
    limit = expected[0] + 2
    lattice = search(searched, scores, WIDE, 1.0, 2.0)
    near = [path for path in lattice_paths(lattice) if lattice.costs(1.0)[path].sum() <= limit]
    found = np.sort([lattice.costs(1.0)[path].sum() for path in near])
    np.testing.assert_allclose(found, expected[expected <= limit], atol=1e-4)
    assert set().union(*near) == set(range(lattice.num_arcs))


def test_each_search_limit_can_lose_the_best_path():
    _, searched, scores = problem(0, frames=200, states=60)
    exact = best_cost(searched, scores, WIDE)
    assert best_cost(searched, scores, Beams(beam=0.5, min_active=0)) > exact + 1
    assert best_cost(searched, scores, Beams(beam=1e4, max_active=2)) > exact + 1
    assert best_cost(searched, scores, Beams(beam=0.5, min_active=60)) == pytest.approx(exact)


def test_dropping_tokens_on_the_way_changes_nothing(monkeypatch):
    _, searched, scores = problem(1, frames=3000, states=30)
    whole = search(searched, scores, WIDE, 1.0, 3.0)
    monkeypatch.setattr(search_module, "TOKEN_ROOM", 500)
    monkeypatch.setattr(search_module, "_memory", search_module._Memory())
    pieced = search(searched, scores, WIDE, 1.0, 3.0)
    assert sorted(pieced.costs(1.0)) == sorted(whole.costs(1.0))


def test_utterances_searched_together_get_their_own_lattices():
    rng, lengths = np.random.default_rng(0), np.array([40, 1, 7, 33])
    graphs, scores = [random_graph(rng, states) for states in (4, 3, 9, 6)], random_scores(rng, lengths.sum())
    graphs[1].final[:] = np.inf
    (graph, starts), firsts = Graph.side_by_side(graphs), lengths.cumsum() - lengths
    tasks = np.column_stack((starts, firsts, lengths))
    found = search_each(SearchGraph(graph, scores.pdfs), scores, tasks, WIDE, 1.0, 3.0)
    assert isinstance(found[1], NoPath)
    for index in 0, 2, 3:
        own = scores.at(slice(firsts[index], firsts[index] + lengths[index]))
        alone = search(SearchGraph(graphs[index], scores.pdfs), own, WIDE, 1.0, 3.0)
        np.testing.assert_equal(vars(found[index]), vars(alone))


def test_an_oversized_lattice_is_narrowed_and_keeps_the_best_path(monkeypatch):
    _, searched, scores = problem(2, frames=300)
    best = best_cost(searched, scores, WIDE)
    monkeypatch.setattr(search_module, "MAX_LINKS", 1000)
    monkeypatch.setattr(search_module, "_memory", search_module._Memory())
    warnings = []
    lattice = search(searched, scores, WIDE, 1.0, 50.0, warn=warnings.append)
    assert lattice.num_arcs <= 1000 and "narrowed" in warnings[0]
    assert -forward_backward(lattice, 1e4 * lattice.costs(1.0)).log_total / 1e4 == pytest.approx(
        best, abs=0.01
    )


def test_an_unfinished_path_is_returned_only_if_allowed():
    scores = random_scores(np.random.default_rng(0), 1)
    searched = SearchGraph(
        Graph.from_arcs([0, 1], [1, 2], [1, 2], [0, 0], [0, 0], [np.inf, np.inf, 0]), scores.pdfs
    )
    with pytest.raises(NoPath):
        search(searched, scores, WIDE, 1.0)
    assert search(searched, scores, WIDE, 1.0, allow_partial=True).transitions.tolist() == [1]


@pytest.mark.parametrize(("label", "cause"), [(0, "cycle of epsilon"), (9, "transition id 9")])
def test_an_unsearchable_graph_is_refused(label, cause):
    with pytest.raises(DtkError, match=cause):
        SearchGraph(Graph.from_arcs([0, 1], [1, 0], [0, label], [0, 0], [0, 0], [0, 0]), np.zeros(3, int))
