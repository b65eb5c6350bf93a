from dataclasses import replace
from itertools import islice, pairwise
from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from dtk.update.ascent import Ascent, Optimiser, ascend, smoothed_objective
from dtk.update.ebw import Ebw, ebw_update, prior_of
from dtk.update.gradient import Coordinates
from dtk.update.lbfgs import Point, maximise
from tests.families.examples import each_family
from tests.update.toy import Task

each_optimiser = pytest.mark.parametrize("optimiser", get_args(Optimiser))
BARE = Ebw(tau=0, weight_tau=0, update_flags="mvwt")
SMOOTHED = Ebw(tau=20, variance_tau=60, smooth_to="ml", update_flags="mvwt")


@each_family
@pytest.mark.parametrize("settings", [BARE, SMOOTHED])
def test_gradient_equals_finite_differences(name, settings):
    task, rng = Task(name), np.random.default_rng(0)
    coordinates = Coordinates(task.model, task.mmi(task.model), settings)

    def value(vector):
        model = coordinates.model(vector)
        return smoothed_objective(model, task.mmi(model), coordinates.prior)

    vector = rng.normal(size=coordinates.size)
    model = coordinates.model(vector)
    gradient = task.scale * coordinates.gradient(model, task.mmi(model))
    for step in 0.01 * rng.normal(size=(3, coordinates.size)):
        assert gradient @ step == pytest.approx((value(vector + step) - value(vector - step)) / 2, abs=2e-4)


@each_family
@pytest.mark.parametrize("settings", [BARE, SMOOTHED, replace(SMOOTHED, variance_tau=0, smooth_to="mmi")])
def test_a_short_ebw_step_grows_the_smoothed_objective(name, settings):
    task = Task(name)
    stats = task.mmi(task.model)
    prior, new = prior_of(task.model, stats, settings), ebw_update(task.model, stats, settings, step=0.01)
    assert smoothed_objective(new, task.mmi(new), prior) > smoothed_objective(task.model, stats, prior)


@each_family
@each_optimiser
def test_every_iteration_is_better(name, optimiser):
    task = Task(name)
    iterations = list(ascend(task.model, task.mmi, Ascent(optimiser, 6, ebw=BARE)))
    assert [each.number for each in iterations] == list(range(7))
    for before, after in pairwise(iterations):
        assert after.stats.fingerprint == after.model.fingerprint
        assert after.gain == pytest.approx(after.objective - before.objective)
        assert after.gain > 0


@pytest.mark.parametrize(
    "settings",
    [
        Ascent("ebw", 8, ebw=replace(BARE, E=0)),
        *(Ascent(each, 3, 1e4, max_backoffs=20, ebw=BARE) for each in ("gpd", "line-search", "lbfgs")),
    ],
)
def test_long_steps_back_off(settings):
    task = Task("diag", scale=1)
    iterations = list(ascend(task.model, task.mmi, settings))
    assert len(iterations) == settings.num_iters + 1
    assert any(each.backoffs for each in iterations)
    assert all(after.objective > before.objective for before, after in pairwise(iterations))


@each_optimiser
def test_it_stops_when_nothing_helps(optimiser, caplog):
    task, calls = Task("diag"), []

    def misleading(model):
        calls.append(model)
        stats = task.mmi(model)
        return replace(stats, sides={"num": stats.sides["den"], "den": stats.sides["num"]})

    iterations = list(ascend(task.model, misleading, Ascent(optimiser, max_backoffs=2, ebw=BARE)))
    assert [each.model for each in iterations] == [task.model]
    assert len(calls) == 4
    assert "stopped after iteration 0" in caplog.text


def test_lbfgs_outruns_plain_gradient_steps():
    task = Task("diag")
    last = {
        optimiser: list(ascend(task.model, task.mmi, Ascent(optimiser, 15, ebw=BARE)))[-1].objective
        for optimiser in ("gpd", "lbfgs")
    }
    assert last["lbfgs"] > last["gpd"]


def test_lbfgs_finds_the_top_of_a_curved_valley():
    def objective(x):
        return Point(x, -rosen(x), -rosen_der(x), None)

    *_, last = islice(maximise(objective, objective(np.array([-1.2, 1, 0]))), 100)
    assert_allclose(last.point.vector, 1, atol=1e-5)


@pytest.mark.parametrize("memory", [0, 8])
def test_a_quadratic_is_maximised(memory):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(20, 5)), rng.normal(size=20)

    def objective(x):
        return Point(x, -((a @ x - b) ** 2).sum() / 2, a.T @ (b - a @ x), None)

    *_, last = islice(maximise(objective, objective(np.ones(5)), memory=memory), 100)
    assert_allclose(last.point.vector, np.linalg.solve(a.T @ a, a.T @ b), atol=1e-6)
