from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

from dtk.core.errors import DtkError
from dtk.kernels import score_space
from dtk.kernels.score_space import ScoreSpace, Space
from dtk.kernels.tangent import Tangent
from dtk.kernels.whitening import Whitener, moments
from tests.kernels.tiny import gradient, hessian, log_likelihood, paths, problem, sequences


@pytest.mark.parametrize("in_row", [True, False])
@pytest.mark.parametrize("family", ["diag", "multinomial", "poisson"])
def test_derivatives_agree_with_differences_of_the_enumerated_likelihood(family, in_row):
    classifier, batch = problem(family, in_row, lengths=(2, 4))
    settings = Space(order=1 if family == "poisson" else 2, classes="b", second_parameters="mvwt")
    tangent = Tangent.of(classifier.model)
    own = np.flatnonzero(tangent.of_class(1))
    left, right = own[np.array(np.triu_indices(len(own) * (settings.order - 1)))]
    for feats, vector in zip(sequences(batch), ScoreSpace(classifier, settings).vectors(batch)):
        function = partial(log_likelihood, classifier.model, 1, feats)
        expected = (
            [function()],
            gradient(function, len(tangent), own),
            hessian(function, len(tangent), left, right),
        )
        assert_allclose(vector * len(feats), np.concatenate(expected), atol=2e-4, rtol=2e-4)


def test_the_fisher_space_differentiates_the_sum_over_classes():
    classifier, batch = problem(lengths=(3,))
    tangent = Tangent.of(classifier.model)

    def function(step):
        totals = [log_likelihood(classifier.model, label, batch.feats, step) for label in range(2)]
        return logsumexp(totals, b=classifier.priors)

    a, b = (np.flatnonzero(tangent.of_class(label) & tangent.of_kinds("wt")) for label in range(2))
    upper = np.array(np.triu_indices(len(a)))
    left, right = np.hstack((a[upper], b[upper], [np.repeat(a, len(b)), np.tile(b, len(a))]))
    settings = Space("fisher", 2, parameters="wt", second_parameters="wt", length_power=0)
    expected = gradient(function, len(tangent), np.append(a, b)), hessian(function, len(tangent), left, right)
    assert_allclose(ScoreSpace(classifier, settings).vectors(batch)[0], np.concatenate(expected), atol=1e-4)
    assert_allclose(
        ScoreSpace(classifier, replace(settings, order=0)).vectors(batch), [[function(None)]], 1e-5
    )


def test_blocks_are_parts_of_the_hessian():
    classifier, batch = problem()

    def second(blocks):
        settings = Space(order=2, classes="a", parameters="w", blocks=blocks)
        return ScoreSpace(classifier, settings).vectors(batch)[:, 5:]

    left, right = np.triu_indices(4)
    within = left // 2 == right // 2
    for blocks, kept in ("diagonal", left == right), ("within-state", within), ("cross-state", ~within):
        assert_allclose(second(blocks), second("all")[:, kept], atol=1e-6)
    assert np.abs(second("cross-state")).max() > 1e-3


@pytest.mark.parametrize("in_row", [True, False])
@pytest.mark.parametrize("family", ["diag", "multinomial"])
def test_counts_agree_with_enumeration(family, in_row):
    classifier, batch = problem(family, in_row)
    vectors = ScoreSpace(classifier, Space("counts", 2, "b", length_power=0)).vectors(batch)
    for feats, vector in zip(sequences(batch), vectors):
        events, scores = paths(classifier.model, 1, feats)
        size = 4 if family == "diag" else 12
        codes = np.eye(size)[events if family == "diag" else 3 * events + feats[:, 0].astype(int)]
        singles = np.einsum("p,pte->e", softmax(scores), codes)
        pairs = np.einsum("p,pte,ptf->ef", softmax(scores), codes[:, :-1], codes[:, 1:])
        assert_allclose(vector, np.append(singles, pairs), atol=1e-5)


def test_parts_of_a_batch_give_the_same_vectors(monkeypatch):
    classifier, batch = problem()
    whole = ScoreSpace(classifier, Space(order=2)).vectors(batch)
    monkeypatch.setattr(score_space, "_NUMBERS_AT_ONCE", 1)
    assert_allclose(ScoreSpace(classifier, Space(order=2)).vectors(batch), whole, atol=1e-5)


def test_what_cannot_be_computed_is_refused(monkeypatch):
    classifier, batch = problem("poisson")
    with pytest.raises(DtkError, match="not poisson"):
        ScoreSpace(classifier, Space(order=2)).vectors(batch)
    with pytest.raises(DtkError, match="no class 'z'"):
        ScoreSpace(classifier, Space(classes="a, z"))
    for options in (
        {"order": 3},
        {"space": "counts", "order": 0},
        {"parameters": "x"},
        {"length_power": np.nan},
    ):
        with pytest.raises(DtkError):
            Space(**options)
    monkeypatch.setattr(score_space, "MAX_FEATURES", 20)
    with pytest.raises(DtkError, match="over 20 features"):
        ScoreSpace(classifier, Space())


def test_whitening_standardises_what_varies_and_drops_the_rest():
    vectors = np.random.default_rng(0).normal([3, -50, 7], [1, 20, 0], (200, 3)).astype(np.float32)
    white = Whitener(moments(vectors), floor=0)(vectors)
    assert_allclose([white.mean(axis=0), white.std(axis=0)], [[0, 0, 0], [1, 1, 0]], atol=1e-5)
