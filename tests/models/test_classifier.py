import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from dtk.core.batch import Batch
from dtk.core.errors import DtkError
from dtk.criteria.on_classes import class_mce, class_mmi
from dtk.models.classifier import read_classifier, write_classifier
from dtk.models.classifier_training import (
    Discriminative,
    Generative,
    discriminative_steps,
    train_discriminatively,
    train_ml,
)
from dtk.update.ascent import Ascent
from tests.families.examples import each_family, example
from tests.update.toy import gaussian_hmm

CRITERIA = {"mmi": class_mmi, "mce": partial(class_mce, slope=0.7)}


def task(name, **settings):
    """Three classes, which visit the same distributions in different orders."""
    rng = np.random.default_rng(0)
    family, parameters = example(name, 3, rng)
    labels = np.arange(90) % 3
    rows = (np.repeat([label, (label + 1) % 3], rng.integers(3, 9, 2)) for label in labels)
    batch = Batch.of([family.sample(parameters[each], rng) for each in rows])
    return train_ml(batch, labels, "abc", family, Generative(name, num_states=2, **settings)), batch, labels


@each_family
@pytest.mark.parametrize("topology", ["left-to-right", "ergodic"])
def test_each_stage_grows_its_objective(name, topology):
    first, batch, labels = task(name, topology=topology, ml_iters=0)
    ml = task(name, topology=topology, ml_iters=4)[0]
    before, after = (each.ml_stats(batch, labels).totals["objective"] for each in (first, ml))
    assert before < after == pytest.approx(ml.log_likelihoods(batch)[np.arange(90), labels].sum())
    assert np.mean(ml.posteriors(batch).argmax(axis=1) == labels) > 0.55
    for criterion in class_mmi, class_mce:
        trained = train_discriminatively(ml, batch, labels, Discriminative(criterion.__name__[-3:]))
        pair = replace(ml, scale=trained.scale), trained
        before, after = (each.criterion_stats(batch, labels, criterion).objective_per_frame for each in pair)
        assert before < after


@pytest.mark.parametrize("name", CRITERIA)
def test_a_margin_is_a_handicap_on_the_right_class(name):
    scores, labels = np.random.default_rng(0).normal(size=(6, 3)), np.arange(6) % 3
    handicapped = CRITERIA[name](scores - 2 * np.eye(3)[labels], labels)
    for found, expected in zip(CRITERIA[name](scores, labels, margin=2), handicapped):
        np.testing.assert_allclose(found, expected)
    ml, batch, labels = task("diag")
    plain, wide = (train_discriminatively(ml, batch, labels, Discriminative(name, margin=m)) for m in (0, 2))
    assert plain.fingerprint != wide.fingerprint


@each_family
def test_mini_batches_grow_the_objective(name):
    ml, batch, labels = task(name)
    settings = Discriminative(ascent=Ascent("gpd", 2), num_batches=5)
    steps = list(discriminative_steps(ml, batch, labels, settings))
    first, second, third = (each.criterion_stats(batch, labels).objective_per_frame for each in steps)
    assert first < second < third
    whole = train_discriminatively(ml, batch, labels, replace(settings, num_batches=1))
    assert whole.model.fingerprint != steps[-1].model.fingerprint
    with pytest.raises(DtkError, match="--num-batches needs --optimiser=gpd"):
        Discriminative(num_batches=5)


def test_the_scale_gives_the_median_lead_asked_for():
    ml, batch, labels = task("diag")
    start = next(discriminative_steps(ml, batch, labels, Discriminative(lead=0.2)))
    scores = np.sort(np.log(start.posteriors(batch)), axis=1)
    assert np.median(scores[:, -1] - scores[:, -2]) == pytest.approx(0.2)


@pytest.mark.parametrize("criterion", CRITERIA.values())
def test_statistics_give_the_gradient(criterion):
    classifier, batch, labels = task("diag")
    classifier = replace(classifier, scale=0.3, priors=np.array([0.5, 0.3, 0.2]))
    means, variances = classifier.model.gaussians()
    direction = np.random.default_rng(1).normal(size=means.shape)

    def stats(step):
        model = gaussian_hmm(classifier.model.transitions, means + step * direction, variances)
        return replace(classifier, model=model).criterion_stats(batch, labels, criterion, "mmi")

    sides = stats(0).sides
    sums = (sides["num"] - sides["den"]).components
    gradient = 0.3 * (sums[:, :3] - sums[:, -1:] * means) / variances
    difference = (stats(0.003).totals["objective"] - stats(-0.003).totals["objective"]) / 0.006
    assert np.sum(gradient * direction) == pytest.approx(difference, rel=0.01)
    ml, mmi = classifier.ml_stats(batch, labels).sides["ml"], classifier.criterion_stats(batch, labels).sides
    np.testing.assert_allclose(sides["ml"].occupancy, ml.occupancy, rtol=1e-3)
    np.testing.assert_allclose(sides["mmi_den"].occupancy, mmi["den"].occupancy, rtol=1e-3)


def test_the_folder_holds_the_whole_classifier(tmp_path):
    classifier, batch, _ = task("poisson")
    classifier = replace(classifier, scale=0.3, priors=np.array([0.5, 0.3, 0.2]))
    write_classifier(tmp_path, classifier)
    np.testing.assert_allclose(
        read_classifier(tmp_path).posteriors(batch), classifier.posteriors(batch), 1e-5
    )
    good = json.loads((tmp_path / "classes.json").read_text())
    faults = [{"version": 2}, {"model": "other"}, {"scale": None}, {"scale": 0}, {"scale": 10**400}]
    faults += [{"classes": each} for each in (["a", "a", "b"], [1, 2, 3], "abc", ["a"])]
    faults += [{"priors": each} for each in ([1, 1], [1, 0, 1], [1, "1", 1])]
    for description in [[], *(good | fault for fault in faults)]:
        (tmp_path / "classes.json").write_text(json.dumps(description))
        with pytest.raises(DtkError, match=r"classes\.json: "):
            read_classifier(tmp_path)
