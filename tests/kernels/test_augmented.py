from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from dtk.core.errors import DtkError
from dtk.core.lattice import Lattice
from dtk.infer.scorer import rescore
from dtk.io.stats import read_sums, write_sums
from dtk.kernels.augmented import WEIGHTS_FILE, read_augmented, write_augmented
from dtk.kernels.conditional import Augmentation, Conditional, Objective, conditional_steps, train_conditional
from dtk.kernels.rescoring import Rescorer
from dtk.kernels.svm import train_large_margin
from dtk.kernels.tangent import Tangent
from dtk.models.classifier import write_classifier
from tests.kernels.tiny import gradient, log_likelihood, problem, sequences

EXACT = Augmentation(least_posterior=0, l2=0.5)


def task(family="diag", count=12):
    classifier, batch = problem(family, classes=3, lengths=np.arange(count) % 3 + 2)
    return classifier, batch, np.random.default_rng(1).integers(3, size=count)


def random_model(*problem):
    objective = Objective(*problem)
    return objective(np.random.default_rng(2).normal(size=objective.size)).detail


@pytest.mark.parametrize("sharpness", [1, 0.4])
def test_posteriors_agree_with_enumeration(sharpness):
    classifier, batch, labels = task(count=3)
    model = random_model(classifier, batch, labels, replace(EXACT, sharpness=sharpness))
    in_transitions = model.tangent.of_kinds("t")
    for feats, posteriors in zip(sequences(batch), model.posteriors(batch)):
        scores = []
        for label, (bias, weight, _) in enumerate(model.class_weights):
            function = partial(log_likelihood, classifier.model, label, feats, sharpness=sharpness)
            alpha = np.where(in_transitions, sharpness, 1) * model.alpha
            first = alpha @ gradient(function, len(alpha), slice(None))
            scores.append(
                bias + (weight * (function() - model.form.centre * len(feats)) + first) / len(feats) ** 0.5
            )
        assert_allclose(posteriors, softmax(scores), atol=1e-4)


@pytest.mark.parametrize("family", ["diag", "multinomial"])
@pytest.mark.parametrize("size", ["size", "joint_size"])
@pytest.mark.parametrize(("sharpness", "margin"), [(1, 0), (0.4, 1)])
def test_gradients_agree_with_differences(family, size, sharpness, margin):
    objective = Objective(*task(family), replace(EXACT, competitors=2, sharpness=sharpness), margin=margin)
    rng = np.random.default_rng(3)
    vector = rng.normal(0, 0.3, getattr(objective, size))
    found = objective(vector).gradient
    for block in np.array_split(np.arange(len(vector)), 8):
        step = np.zeros(len(vector))
        step[block] = rng.normal(0, 3e-3, len(block))
        change = (objective(vector + step).value - objective(vector - step).value) / 2
        assert change == pytest.approx(found @ step, rel=5e-3, abs=1e-5)


def test_training_starts_from_the_base_and_climbs():
    classifier, batch, labels = task()
    settings = replace(EXACT, length_power=0)
    points = list(conditional_steps(Objective(classifier, batch, labels, settings), Conditional(5, 3)))
    assert_allclose(points[0].detail.posteriors(batch), classifier.posteriors(batch), atol=1e-4)
    assert len(points) == 9 and np.all(np.diff([point.value for point in points]) > 0)
    bases = [point.detail.base.model.fingerprint for point in points]
    assert bases[5] == classifier.model.fingerprint != bases[6]


@pytest.mark.parametrize("train", [train_conditional, train_large_margin])
def test_training_learns_labels_that_the_base_cannot_tell(train):
    classifier, batch, labels = task()
    model = train(classifier, batch, labels, replace(EXACT, l2=1e-3))
    assert np.mean(classifier.posteriors(batch).argmax(axis=1) == labels) < 0.6
    assert np.array_equal(model.posteriors(batch).argmax(axis=1), labels)


@pytest.mark.parametrize(
    "change",
    [{"parameters": "m"}, {"competitors": 2}, {"length_power": 1}, {"least_posterior": 0.1}, {"l2": 9}],
)
def test_each_option_changes_the_posteriors(change):
    classifier, batch, labels = task()
    models = (
        train_conditional(classifier, batch, labels, each) for each in (EXACT, replace(EXACT, **change))
    )
    assert np.abs(np.subtract(*(model.posteriors(batch) for model in models))).max() > 1e-3


def test_the_margin_changes_the_posteriors():
    classifier, batch, labels = task()
    models = (
        train_conditional(classifier, batch, labels, EXACT, Conditional(margin=each)) for each in (0, 2)
    )
    assert np.abs(np.subtract(*(model.posteriors(batch) for model in models))).max() > 1e-3


def test_a_file_without_a_sharpness_has_one_of_1(tmp_path):
    write_augmented(tmp_path, model := random_model(*task(), EXACT))
    sums = read_sums(tmp_path / WEIGHTS_FILE, "augmented")
    del sums.matrices["sharpness"]
    write_sums(tmp_path / WEIGHTS_FILE, sums)
    assert read_augmented(tmp_path).form == model.form


def test_files_keep_the_model_and_refuse_damage(tmp_path):
    classifier, batch, labels = task()
    write_augmented(tmp_path, model := random_model(classifier, batch, labels, replace(EXACT, sharpness=0.5)))
    assert_allclose(read_augmented(tmp_path).posteriors(batch), model.posteriors(batch), atol=1e-5)
    content, rng = (tmp_path / WEIGHTS_FILE).read_bytes(), np.random.default_rng(0)
    refused = 0
    for place in rng.integers(len(content) - 200, len(content), 40):
        (tmp_path / WEIGHTS_FILE).write_bytes(content[:place] + rng.bytes(3) + content[place + 3 :])
        try:
            assert np.isfinite(read_augmented(tmp_path).posteriors(batch)).all()
        except DtkError:
            refused += 1
    assert refused
    (tmp_path / WEIGHTS_FILE).write_bytes(content)
    write_classifier(tmp_path / "base", problem(classes=3, seed=5)[0])
    with pytest.raises(DtkError, match="another base model"):
        read_augmented(tmp_path)


def test_a_rescorer_adds_the_derivative_of_a_path():
    classifier, batch = problem(lengths=(5,))
    tangent, path = Tangent.of(classifier.model), Lattice.from_alignment([1, 1, 2, 3, 4])
    alpha = np.random.default_rng(0).normal(size=len(tangent)) * tangent.of_kinds("mvw")

    def cost(step):
        return rescore(path, tangent.moved(step * alpha).score(batch.feats)).acoustic_cost

    expected = cost(0) + (cost(0.005) - cost(-0.005)) / 0.01
    assert_allclose(Rescorer(tangent, alpha).rescore(path, batch.feats).acoustic_cost, expected, atol=3e-3)
