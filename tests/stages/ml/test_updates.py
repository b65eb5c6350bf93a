"""The update commands, alone and beside Kaldi's."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dtk.core.stats import Stats
from dtk.core.weights import Weights
from dtk.infer.accumulate import accumulate
from dtk.io.codecs import FEATURES, POSTERIOR
from dtk.io.stats import write_stats
from dtk.io.tables import write_table
from dtk.models.files import read_model, write_model
from dtk.stages.discriminative.update_ebw import update_ebw
from dtk.stages.ml.update_ml import update_ml
from dtk.update.ebw import Ebw, ebw_update
from dtk.update.gradient import gradient_update
from dtk.update.ml import Ml, ml_update
from tests.update.toy import Task, random_model


@pytest.fixture
def task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = Task("diag")
    write_model("0.mdl", task.model)
    write_table("ark:feats", FEATURES, [("a", task.feats)])
    return task


def random_posteriors(task, signs):
    """Gives them to Kaldi as ark:post, and returns the statistics of the positive and negative ones."""
    rng, frames = np.random.default_rng(0), np.repeat(np.arange(len(task.feats)), len(signs))
    values = rng.random(len(frames)) * np.tile(signs, len(task.feats))
    weights = Weights(frames, rng.integers(1, 9, len(frames)), values)
    write_table("ark:post", POSTERIOR, [("a", weights)])
    scores = task.model.score(task.feats)
    return [accumulate(scores, weights.selected(sign * values > 0).scaled(sign)) for sign in signs]


def test_ml_equals_kaldi(task, kaldi):
    [counts] = random_posteriors(task, [1])
    write_stats("stats", Stats(task.model.fingerprint, {"ml": counts}, {}))
    update_ml("0.mdl", "stats", "ours.mdl")
    kaldi("gmm-acc-stats 0.mdl ark:feats ark:post acc && gmm-est 0.mdl acc theirs.mdl")
    ours, theirs = read_model("ours.mdl"), read_model("theirs.mdl")
    assert_allclose(ours.mixtures.rows, theirs.mixtures.rows, atol=1e-4)
    assert_allclose(ours.transitions.log_probs, theirs.transitions.log_probs, atol=1e-5)


@pytest.mark.parametrize("flags", ["mv", "m"])
def test_ebw_equals_kaldi(task, kaldi, flags):
    sides = dict(zip(("num", "den"), random_posteriors(task, [1, -1])))
    write_stats("stats", Stats(task.model.fingerprint, sides, {}))
    update_ebw(
        "0.mdl", "stats", "ours.mdl", settings=Ebw(E=2, tau=400, smooth_to="model", update_flags=flags)
    )
    kaldi("gmm-acc-stats2 0.mdl ark:feats ark:post num den")
    kaldi(f"gmm-est-gaussians-ebw --tau=400 --update-flags={flags} 0.mdl num den theirs.mdl")
    old, ours, theirs = (read_model(name).mixtures.parameters for name in ("0.mdl", "ours.mdl", "theirs.mdl"))
    assert np.abs(theirs - old).max() > 0.01
    assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(
    ("words", "update"),
    [
        (["update-ml", "--mix-up=10"], lambda *given: ml_update(*given, Ml(mix_up=10))),
        (
            ["update-ebw", "--E=3", "--variance-tau=9"],
            lambda *given: ebw_update(*given, Ebw(3, variance_tau=9)),
        ),
        (["update-gradient", "--step-size=0.5"], lambda *given: gradient_update(*given, step=0.5)),
    ],
)
def test_commands(task, dtk, words, update):
    write_stats("stats", stats := task.mmi(task.model))
    dtk(*words, "--binary=false", "0.mdl", "stats", "1.mdl")
    assert Path("1.mdl").read_text().startswith("<TransitionModel>")
    assert read_model("1.mdl").fingerprint == update(task.model, stats).fingerprint


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["update-ml", "other.mdl", "stats"], "stats: the statistics were accumulated with another model"),
        (["update-ebw", "0.mdl", "stats"], "stats: this update needs 'num' sums"),
        (["update-ml", "0.mdl", "0.mdl"], "0.mdl: not a dtk statistics file"),
        (["update-gradient", "--step-size=0", "0.mdl", "stats"], "--step-size"),
    ],
)
def test_refusals_leave_no_model(task, dtk, words, message):
    write_stats("stats", task.ml(task.model))
    write_model("other.mdl", random_model("diag", seed=5))
    assert message in dtk(*words, "1.mdl", fails=True).stderr
    assert not Path("1.mdl").exists()
