from dataclasses import fields, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dtk.core.errors import DtkError
from dtk.core.stats import Counts, Stats
from dtk.families.diagonal import DiagonalGaussian
from dtk.families.mixtures import Mixtures
from dtk.families.registry import FAMILIES
from dtk.models.flat_start import flat_start
from dtk.models.hmm import Hmm
from dtk.update.mix_up import target_sizes
from dtk.update.ml import Ml, ml_update
from tests.families.examples import each_family
from tests.update.toy import Task, gaussian_hmm, transitions_for


def stats_of(model, *frames_by_component):
    sums = np.zeros(model.mixtures.rows.shape)
    for component, feats in enumerate(frames_by_component):
        sums[component] = model.score(np.float32(feats)).frames.sum(axis=0, dtype=float)
    return Stats(model.fingerprint, {"ml": Counts(sums, np.zeros(len(model.transitions.pdfs)))}, {})


@each_family
def test_em_never_lowers_the_likelihood(name):
    task = Task(name)
    model, likelihoods = task.model, []
    for _ in range(8):
        likelihoods.append((stats := task.ml(model)).objective_per_frame)
        model = ml_update(model, stats, Ml(min_gaussian_occupancy=0))
    assert np.diff(likelihoods).min() > 0


@pytest.mark.parametrize(
    ("flags", "expected"), [("mv", [6, 26]), ("m", [6, 1]), ("v", [0, 62]), ("wt", [0, 1])]
)
def test_four_frames(flags, expected):
    model = gaussian_hmm(transitions_for(1, 1), [[0]], [[1]])
    updated = ml_update(model, stats_of(model, [[0], [2]]) + stats_of(model, [[10], [12]]), Ml(flags))
    assert_allclose(updated.mixtures.parameters[0], expected, rtol=1e-6)


@pytest.mark.parametrize("name", ["diag", "full"])
@pytest.mark.parametrize(("mean", "deviation"), [(1e4, 1), (0, 1e-6), (-3e6, 1e3)])
def test_data_far_from_zero_or_tiny(name, mean, deviation):
    feats = np.random.default_rng(0).normal(mean, deviation, (2000, 3)).astype(np.float32)
    model = flat_start(transitions_for(1, 1), FAMILIES[name](3), [feats[:50]])
    model = ml_update(model, stats_of(model, feats))
    family, scores = model.mixtures.family, model.score(feats)
    assert_allclose(family.variances(model.mixtures.parameters)[0], feats.var(axis=0, dtype=float), rtol=1e-4)
    entropy = np.log(2 * np.pi * np.e * feats.var(axis=0, dtype=float)).sum() / 2
    assert (scores.frames @ scores.rows.T).mean() == pytest.approx(-entropy, abs=0.005)


@pytest.mark.parametrize("name", ["diag", "full"])
def test_variances_are_floored_by_the_data(name):
    near, far = [[0, 0.1]] * 20, [[200, 0.1]] * 20
    model = flat_start(transitions_for(1, 2), FAMILIES[name](2), [np.float32(near + far)])
    mixtures = ml_update(model, stats_of(model, near, far), Ml(variance_floor=0.01)).mixtures
    assert_allclose(mixtures.family.variances(mixtures.parameters), [[100, 0.01]] * 2, rtol=1e-5)


def test_starved_components_go_and_unseen_pdfs_stay():
    mixtures = Mixtures(DiagonalGaussian(1), [[k, 1] for k in range(6)], [0.5] * 6, [0, 2, 4, 6])
    model = Hmm(transitions_for(1, 3), mixtures)
    stats = stats_of(model, [[0], [2]] * 6, [[9]], [[0], [2]], [[10], [12]])
    updated = ml_update(model, stats).mixtures
    assert_array_equal(updated.sizes, [1, 1, 2])
    assert_allclose(updated.parameters, [[1, 1], [6, 26], [4, 1], [5, 1]], rtol=1e-6)
    assert_allclose(updated.weights, [1, 1, 0.5, 0.5])
    assert_array_equal(ml_update(model, stats, Ml("mv")).mixtures.weights, mixtures.weights)


@each_family
def test_the_size_of_blocks_changes_nothing(name, monkeypatch):
    task = Task(name)
    stats = task.ml(task.model)
    stats.sides["ml"].components[2:4] = 0
    whole = ml_update(task.model, stats).mixtures.rows
    monkeypatch.setattr("dtk.families.blocks._BLOCK_NUMBERS", 1)
    assert_allclose(ml_update(task.model, stats).mixtures.rows, whole, rtol=1e-6)


def test_transitions_follow_their_counts():
    model = gaussian_hmm(transitions_for(1, 3), [[0]] * 3, [[1]] * 3)
    stats = stats_of(model, [[0], [1]] * 9)
    stats.sides["ml"].transitions[1:] = 6, 4, 100, 0, 1, 1
    probabilities = np.exp(ml_update(model, stats).transitions.log_probs[1:])
    assert_allclose(probabilities, [0.6, 0.4, 0.99, 0.01, 0.75, 0.25], rtol=1e-4)


def test_target_sizes():
    ones, occupancy = np.ones(4, int), np.array([1e6, 1e4, 45, 0])
    assert_array_equal(target_sizes(ones, occupancy, 112, 0.5, 20), [100, 10, 1, 1])
    assert_array_equal(target_sizes(ones, occupancy, 23, 0, 20), [10, 10, 2, 1])
    assert_array_equal(target_sizes(ones, occupancy, 10**12, 0.2, 5000), [200, 2, 1, 1])


@each_family
def test_mixing_up_is_repeatable_and_helps(name):
    task = Task(name)
    stats, settings = task.ml(task.model), Ml(mix_up=19, min_count=5, min_gaussian_occupancy=0)
    small, large = ml_update(task.model, stats), ml_update(task.model, stats, settings)
    assert large.mixtures.num_components == 19
    assert large.fingerprint == ml_update(task.model, stats, settings).fingerprint
    assert_allclose(large.mixtures.pdf_sums(large.mixtures.weights), 1, rtol=1e-6)
    for _ in range(15):
        small, large = ml_update(small, task.ml(small)), ml_update(large, task.ml(large), settings)
    assert task.ml(large).objective_per_frame > task.ml(small).objective_per_frame


def test_every_option_changes_the_model():
    task, base = Task("diag"), Ml(mix_up=20)
    stats = task.ml(task.model)
    stats.sides["ml"].components[:2] *= 4
    changes = {
        "update_flags": "mvw",
        "variance_floor": 0.99,
        "prior_count": 5,
        "min_gaussian_occupancy": 70,
        "mix_up": 9,
    }
    changes |= {
        "power": 1,
        "min_count": 60,
        "perturb_factor": 0.1,
        "transition_floor": 0.49,
        "transition_min_count": 1e3,
    }
    assert changes.keys() == {field.name for field in fields(Ml)}
    usual = ml_update(task.model, stats, base).fingerprint
    for name, value in changes.items():
        assert ml_update(task.model, stats, replace(base, **{name: value})).fingerprint != usual, name


@pytest.mark.parametrize("bad", [{"update_flags": "mx"}, {"variance_floor": 0}, {"power": 2}, {"mix_up": -1}])
def test_bad_settings_are_named(bad):
    with pytest.raises(DtkError, match="--" + next(iter(bad)).replace("_", "-")):
        Ml(**bad)


def test_empty_statistics_are_refused():
    model = Task("diag").model
    with pytest.raises(DtkError, match="no frames"):
        ml_update(model, stats_of(model))
