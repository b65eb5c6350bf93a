from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from dtk.core.lattice import Lattice
from dtk.infer.forward_backward import best_costs, forward_backward
from dtk.infer.lattice_free import LaneGraph, graph_posteriors
from dtk.infer.search import Beams, search
from dtk.infer.search_graph import SearchGraph
from tests.infer.problems import lattice_paths, random_graph, random_scores


def bare_lattice(nodes, source, dest):
    zeros = np.zeros(len(source))
    return Lattice(np.zeros(nodes), source, dest, zeros, zeros, zeros, np.zeros(len(source) + 1), [])


def test_a_dead_end_has_no_posterior():
    found = forward_backward(bare_lattice(3, [0, 0, 0], [2, 2, 1]), -np.log([0.3, 0.1, 0.6]))
    np.testing.assert_allclose(found.arcs, [0.75, 0.25, 0])


@pytest.mark.parametrize("seed", range(5))
def test_accuracy_and_its_gradient_equal_enumeration(seed):
    rng = np.random.default_rng(seed)
    pairs = sorted(
        [*pairwise(range(7)), *(tuple(sorted(rng.choice(7, 2, replace=False))) for _ in range(12))]
    )
    lattice = bare_lattice(7, *np.transpose(pairs))
    costs, accuracy = rng.normal(size=(2, len(pairs)))
    paths = list(lattice_paths(lattice))

    def expected(costs):
        return softmax([-costs[path].sum() for path in paths]) @ [accuracy[path].sum() for path in paths]

    found = forward_backward(lattice, costs, accuracy)
    assert found.log_total == pytest.approx(logsumexp([-costs[path].sum() for path in paths]))
    assert found.expected_accuracy == pytest.approx(expected(costs))
    slopes = [(expected(costs - step) - expected(costs + step)) / 2e-5 for step in 1e-5 * np.eye(len(pairs))]
    np.testing.assert_allclose(found.accuracy_gradient, slopes, atol=1e-8)
    assert best_costs(lattice, costs)[1][0] == pytest.approx(min(costs[path].sum() for path in paths))


@pytest.mark.parametrize(("boost", "risk"), [(0.0, False), (0.3, False), (0.2, True)])
def test_lattice_free_passes_equal_those_over_the_whole_trellis(boost, risk):
    rng = np.random.default_rng(0)
    graph, model = random_graph(rng, states=6, epsilons=0), random_scores(rng, 1)
    utterances = [
        replace(model, frames=rng.normal(size=(n, 4)), base=rng.normal(size=n))
        for n in [16, 17, *rng.integers(2, 50, 38)]
    ]
    references = [rng.integers(3, size=scores.num_frames) for scores in utterances]
    options = {"references": references, "boost": boost, "risk": risk, "min_weight": 0.0}
    results = graph_posteriors(LaneGraph(graph, model.pdfs), utterances, 0.5, **options)
    for scores, reference, result in zip(utterances, references, results, strict=True):
        trellis = search(SearchGraph(graph, scores.pdfs), scores, Beams(1e4), 0.5, 1e4)
        emits, pdfs = trellis.lengths > 0, scores.pdfs[trellis.transitions]
        accuracy = np.zeros(trellis.num_arcs)
        accuracy[emits] = pdfs == reference[trellis.frames]
        exact = forward_backward(trellis, trellis.costs(0.5) + boost * accuracy, accuracy)
        expected, found = np.zeros((2, scores.num_frames, 3))
        np.add.at(expected, (trellis.frames, pdfs), (exact.accuracy_gradient if risk else exact.arcs)[emits])
        np.add.at(found, (result.weights.frame, scores.pdfs[result.weights.transition]), result.weights.value)
        assert result.log_total == pytest.approx(exact.log_total, abs=1e-3)
        assert result.expected_accuracy == pytest.approx(risk * exact.expected_accuracy, abs=1e-3)
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_sampling_small_weights_keeps_each_pdfs_total():
    rng = np.random.default_rng(0)
    graph, scores = random_graph(rng, states=6, epsilons=0), random_scores(rng, 2000)
    exact, sampled = (
        graph_posteriors(LaneGraph(graph, scores.pdfs), [scores], 1.0, min_weight=least)[0].weights
        for least in (0.0, 0.3)
    )
    assert len(sampled.value) < 0.7 * len(exact.value)
    totals = [np.bincount(each.transition, each.value) for each in (exact, sampled)]
    np.testing.assert_allclose(*totals, atol=0.3)
