from dataclasses import fields, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dtk.core.errors import DtkError
from dtk.core.stats import Counts, Stats
from dtk.families.diagonal import DiagonalGaussian
from dtk.families.mixtures import Mixtures
from dtk.models.hmm import Hmm
from dtk.update.ebw import Ebw, ebw_update
from dtk.update.gradient import gradient_update
from dtk.update.ml import Ml, ml_update
from tests.families.examples import each_family
from tests.update.toy import Task, gaussian_hmm, transitions_for

UNSMOOTHED = Ebw(tau=0, weight_tau=0)
each_update = pytest.mark.parametrize("update", [ebw_update, gradient_update])


def stats_of(model, **sides):
    counts = {name: Counts(np.array(sums, float), np.zeros(3)) for name, sums in sides.items()}
    return Stats(model.fingerprint, counts, {})


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (UNSMOOTHED, [0.5, 1.25]),
        (Ebw(tau=20), [0.25, 1.1875]),
        (Ebw(tau=20, smooth_to="ml"), [0.75, 1.1875]),
        (Ebw(tau=0, variance_tau=20), [0.5, 1.1875]),
        (Ebw(tau=0, update_flags="m"), [0.5, 1]),
        (Ebw(tau=0, update_flags="v"), [0, 1.5]),
    ],
)
def test_worked_example(settings, expected):
    model = gaussian_hmm(transitions_for(1, 1), [[0]], [[1]])
    stats = stats_of(model, num=[[10, 20, 10]], den=[[0, 10, 10]], ml=[[10, 20, 10]])
    assert_allclose(ebw_update(model, stats, settings).mixtures.parameters[0], expected, rtol=1e-6)


def test_worked_weights():
    model = Hmm(transitions_for(1, 1), Mixtures(DiagonalGaussian(1), [[0, 1]] * 2, [0.25, 0.75], [0, 2]))
    stats = stats_of(model, num=[[0, 5, 5], [0, 4.5, 4.5]], den=[[0, 4, 4], [0, 6, 6]])
    assert_allclose(ebw_update(model, stats, UNSMOOTHED).mixtures.weights, [0.307692, 0.692308], atol=1e-6)


@each_family
@each_update
@pytest.mark.parametrize("flags", ["m", "w", "t", "mvwt"])
def test_a_large_d_grows_the_objective(name, update, flags):
    task = Task(name)
    stats = task.mmi(task.model)
    updated = update(task.model, stats, replace(UNSMOOTHED, E=50, update_flags=flags))
    assert task.mmi(updated).objective_per_frame > stats.objective_per_frame
    old, new = task.model.mixtures, updated.mixtures
    assert np.allclose(old.parameters, new.parameters) == ("m" not in flags)
    assert np.allclose(old.weights, new.weights) == ("w" not in flags)
    assert np.allclose(task.model.transitions.log_probs, updated.transitions.log_probs) == ("t" not in flags)


@each_family
def test_any_statistics_give_a_valid_model(name):
    task = Task(name)
    num, den = (task.ml(model).sides["ml"] for model in (task.model, Task(name).model))
    rng = np.random.default_rng(0)
    for _ in range(20):
        scales = 10.0 ** rng.integers(-12, 4, (2, 8, 1)) * rng.integers(2, size=(2, 8, 1))
        sides = {"num": Counts(num.components[::-1] * scales[0], num.transitions * 0)}
        sides["den"] = Counts(den.components * scales[1], den.transitions)
        settings = replace(UNSMOOTHED, E=0, update_flags="mvwt")
        mixtures = ebw_update(task.model, Stats(task.model.fingerprint, sides, {}), settings).mixtures
        assert np.isfinite(mixtures.rows).all()
        assert_allclose(mixtures.pdf_sums(mixtures.weights), 1, rtol=1e-6)


@each_family
def test_endless_smoothing_gives_the_prior(name):
    task = Task(name)
    stats, settings = task.mmi(task.model), Ebw(tau=1e9, weight_tau=1e9, update_flags="mvwt")
    ml = ml_update(task.model, stats, Ml(min_gaussian_occupancy=0))
    for prior, expected in ("model", task.model), ("ml", ml):
        updated = ebw_update(task.model, stats, replace(settings, smooth_to=prior))
        assert_allclose(updated.mixtures.rows, expected.mixtures.rows, atol=1e-3)
        assert_allclose(updated.transitions.log_probs, expected.transitions.log_probs, atol=1e-3)


def test_smoothing_to_mmi_moves_towards_the_mmi_estimate():
    model = gaussian_hmm(transitions_for(1, 1), [[0]], [[1]])
    nothing = [[0, 0, 0]]
    stats = stats_of(model, num=nothing, den=nothing, mmi_num=[[10, 20, 10]], mmi_den=[[0, 10, 10]])
    mean = ebw_update(model, stats, Ebw(tau=20, smooth_to="mmi")).mixtures.parameters[0, 0]
    assert mean == pytest.approx(0.25 * 20 / 21)


@each_update
def test_unseen_components_are_unchanged(update):
    model = gaussian_hmm(transitions_for(1, 1), [[3]], [[2]])
    stats = stats_of(model, **dict.fromkeys(("num", "den", "ml"), ((0, 0, 0),)))
    for settings in UNSMOOTHED, Ebw(smooth_to="ml"):
        assert_array_equal(update(model, stats, settings).mixtures.parameters, [[3, 2]])


@each_update
def test_every_option_changes_the_model(update):
    task = Task("diag")
    changes = {
        "E": 4,
        "tau": 5,
        "variance_tau": 900,
        "weight_tau": 90,
        "smooth_to": "mmi",
        "update_flags": "mw",
    }
    assert changes.keys() == {field.name for field in fields(Ebw)}
    choices = [Ebw(), *(Ebw(**{name: value}) for name, value in changes.items())]
    stats = task.mmi(task.model)
    assert len({update(task.model, stats, settings).fingerprint for settings in choices}) == len(choices)


def test_unsuitable_statistics_are_refused():
    task = Task("diag")
    with pytest.raises(DtkError, match="needs 'num' sums"):
        ebw_update(task.model, task.ml(task.model))
    with pytest.raises(DtkError, match="another model"):
        ebw_update(task.model, replace(task.mmi(task.model), fingerprint="0"))
    with pytest.raises(DtkError, match="shape"):
        ebw_update(task.model, stats_of(task.model, num=[[1]], den=[[1]]))
