from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from dtk.core.batch import Batch
from dtk.core.errors import DtkError
from dtk.core.options import with_options
from dtk.criteria.on_lattices import CRITERIA, LatticeCriterion
from dtk.criteria.outcome import Reference
from dtk.criteria.settings import CriterionSettings
from dtk.families.diagonal import DiagonalGaussian
from dtk.families.mixtures import Mixtures
from dtk.hmm.topology import ergodic, left_to_right
from dtk.hmm.trellis import class_transitions
from dtk.infer.scorer import score_entries, score_table
from dtk.models.classifier import Classifier
from dtk.models.classifier_training import Generative, train_ml
from dtk.models.combination import Combination
from dtk.models.files import read_model, write_model
from dtk.models.hcrf import Hcrf
from dtk.models.hmm import Hmm
from dtk.models.loglinear import Start
from dtk.models.loglinear_classifiers import (
    HcrfTraining,
    MemmTraining,
    class_alignment,
    hcrf_classifier,
    memm_classifier,
)
from dtk.models.memm import Memm, MemmStart
from dtk.models.memm_stats import memm_stats
from dtk.stages.accumulation import Contribution, gather_stats, one_at_a_time
from dtk.update.conditional import WeightSpace
from tests.criteria.toy import Toy, alignment_of
from tests.models.test_files import damaged

PRIORS = np.array([0.7, 0.3])
each_form = pytest.mark.parametrize("full", [False, True])
each_topology = pytest.mark.parametrize("topology", [left_to_right, ergodic])


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy"))


def random_hmm(transitions):
    """Two Gaussians a state, in two dimensions, of which one lies far from 0."""
    rng, size = np.random.default_rng(0), 2 * transitions.num_pdfs
    parameters = np.hstack((rng.normal([0, 20], size=(size, 2)), rng.uniform(0.7, 2, (size, 2))))
    weights = np.tile([0.4, 0.6], size // 2)
    return Hmm(transitions, Mixtures(DiagonalGaussian(2), parameters, weights, np.arange(0, size + 1, 2)))


def random_batch(*lengths):
    return Batch(np.random.default_rng(1).normal([0, 20], size=(sum(lengths), 2)), lengths)


def moved(model):
    rng, rows = np.random.default_rng(2), model.transitions.rows
    odds = rng.uniform(0.5, 2, len(rows))
    return model.with_weights(
        rng.normal(0, 0.3, model.shifts.shape), np.log(odds / np.bincount(rows, odds)[rows]), 0.8
    )


def random_memm(transitions, leak):
    counts = np.arange(transitions.num_ids + 1)
    return moved(Memm.from_hmm(random_hmm(transitions), counts, MemmStart(leak=leak)))


def component_scores(model, feats):
    """Weights times features, as (frames, pdfs, 2)."""
    y = feats.astype(float) - model.hmm.mixtures.family.origin
    products = y**2 if model.rows.shape[1] == 5 else y[:, [0, 1, 1]] * y[:, [0, 0, 1]]
    return (np.column_stack((y, products, np.ones(len(y)))) @ model.rows.T).reshape(len(y), -1, 2)


def paths_of(transitions, phone, frames):
    """Each path's ids, leaving each state after its frame, and the probability of its first state."""
    hmm = transitions.topology.hmms[phone]
    starts = {0: 1.0} if hmm[0].pdf_class >= 0 else dict(hmm[0].arcs)
    for ids in map(np.array, product(np.flatnonzero(transitions.phones == phone), repeat=frames)):
        states = transitions.hmm_states[ids]
        if (
            states[0] in starts
            and transitions.is_final[ids[-1]]
            and all(transitions.next_states[ids[:-1]] == states[1:])
        ):
            yield ids, starts[states[0]]


def memm_log_probability(model, feats, ids):
    """From the definition, for ids that leave each state after its frame."""
    t, odds = model.transitions, np.exp(component_scores(model, feats)).sum(axis=2)
    entries = {}
    for phone, state, pdf in t.triples.tolist():
        hmm = t.topology.hmms[phone]
        entries[pdf] = max(
            entries.get(pdf, 0), ({0: 1} if hmm[0].pdf_class >= 0 else dict(hmm[0].arcs)).get(state, 0)
        )

    def onward(arc):
        if arc == 0 or t.is_final[arc]:
            return entries
        return dict.fromkeys(
            t.pdfs[(t.phones == t.phones[arc]) & (t.hmm_states == t.next_states[arc])].tolist(), 1
        )

    total, weights = 0.0, np.exp(t.log_probs)
    for frame, (before, now) in enumerate(pairwise([0, *ids])):
        choices = {
            (arc, pdf): weights[arc] * share * odds[frame, pdf]
            for arc in np.flatnonzero(t.rows == t.rows[before]).tolist()
            for pdf, share in onward(arc).items()
        }
        total += np.log(choices[before, t.pdfs[now]] / (sum(choices.values()) + model.jumps @ odds[frame]))
    return total


def path_score(model, feats, ids):
    scores = model.score(feats)
    return (
        score_entries(scores, np.arange(len(ids)), ids) + scores.base + model.transitions.log_probs[ids]
    ).sum()


def check_gradient(start, evaluate, blocks=("shifts", "transitions")):
    space, rng = WeightSpace(start, evaluate(start), l2=0.5), np.random.default_rng(3)
    places = {
        "shifts": slice(start.shifts.size),
        "transitions": slice(start.shifts.size, -1),
        "lm": slice(-1, None),
    }

    def point(vector):
        model = space.model(vector)
        return space.point(vector, model, evaluate(model))

    here = point(rng.normal(0, 0.3, space.size))
    for block in blocks:
        step = np.zeros(space.size)
        step[places[block]] = here.gradient[places[block]] * rng.uniform(-0.5, 2, space.size)[places[block]]
        step *= 0.02 / np.linalg.norm(step)
        difference = (point(here.vector + step).value - point(here.vector - step).value) / 2
        assert here.gradient @ step == pytest.approx(difference, rel=0.005), block


@each_form
def test_a_new_hcrf_has_its_hmms_posteriors(full):
    hmm, batch = random_hmm(class_transitions(left_to_right(2), 2)), random_batch(2, 7, 30)
    hcrf = Hcrf.from_hmm(hmm, Start(full))
    ours, theirs = (Classifier(model, ("a", "b"), PRIORS).posteriors(batch) for model in (hcrf, hmm))
    np.testing.assert_allclose(ours, theirs, rtol=1e-4 * full)
    assert hcrf.rows.shape == (8, 5 + full)


@each_form
@each_topology
def test_hcrf_posteriors_agree_with_enumeration(full, topology):
    model = moved(Hcrf.from_hmm(random_hmm(class_transitions(topology(2), 2)), Start(full, 0.5)))
    batch, t = random_batch(4), model.transitions
    scores = component_scores(model, batch.feats)
    totals = [
        logsumexp(
            [
                np.log(entry) + (t.log_probs[ids] + scores[range(4), t.pdfs[ids], hidden]).sum()
                for ids, entry in paths_of(t, phone, 4)
                for hidden in product((0, 1), repeat=4)
            ]
        )
        for phone in (1, 2)
    ]
    found = Classifier(model, ("a", "b"), PRIORS).posteriors(batch)[0]
    np.testing.assert_allclose(found, softmax(totals + np.log(PRIORS)), rtol=1e-4)


@each_form
def test_hcrf_gradient_over_classes(full):
    model = moved(Hcrf.from_hmm(random_hmm(class_transitions(left_to_right(2), 2)), Start(full, 0.5)))
    batch, labels = random_batch(3, 4, 5, 6, 7, 8), np.arange(6) % 2
    check_gradient(
        model, lambda tried: Classifier(tried, ("a", "b"), PRIORS, 0.4).criterion_stats(batch, labels)
    )


@pytest.mark.parametrize("name", CRITERIA)
def test_hcrf_gradient_over_lattices(toy, name):
    problem, feats = toy.problem(1), random_batch(24).feats
    reference = Reference(alignment_of(problem.reference))

    def evaluate(model):
        labels = type(toy.labels)(model.transitions, toy.lang, toy.labels._lexicon)
        settings = CriterionSettings(name, acoustic_scale=0.2, lm_scale=model.lm_weight)
        criterion = LatticeCriterion(labels, settings, toy.transitions.log_probs)
        work = one_at_a_time(
            lambda _, scores: Contribution(*criterion.weigh(scores, reference, problem.lattice))
        )
        return gather_stats(model, work, [("u", feats)])

    check_gradient(
        moved(Hcrf.from_hmm(random_hmm(toy.transitions))), evaluate, ("shifts", "transitions", "lm")
    )


@each_topology
@pytest.mark.parametrize("leak", [0, 3])
def test_memm_classes_agree_with_enumeration(topology, leak):
    model, batch = random_memm(class_transitions(topology(2), 2), leak), random_batch(4, 2, 3)
    classifier, t = Classifier(model, ("a", "b"), PRIORS), model.transitions
    labels, best = np.array([0, 1, 1]), []
    for feats, label, found in zip(np.split(batch.feats, [4, 6]), labels, classifier.log_likelihoods(batch)):
        each = [
            [memm_log_probability(model, feats, ids) for ids, _ in paths_of(t, p, len(feats))] for p in (1, 2)
        ]
        np.testing.assert_allclose(found, [logsumexp(paths) for paths in each], atol=1e-4)
        assert logsumexp(found) < 0
        best.append(max(each[label]))
    stats = memm_stats(model, batch, alignment := class_alignment(classifier, batch, labels))
    assert stats.totals["objective"] == pytest.approx(sum(best), abs=1e-4)
    check_gradient(model, lambda tried: memm_stats(tried, batch, alignment, 0))


def test_without_jumps_an_memms_paths_add_up_to_one():
    """Any run of frames is whole phones, when a phone has one state."""
    model, feats = random_memm(class_transitions(left_to_right(1), 2), 0), random_batch(4).feats
    t, total = model.transitions, 0.0
    for ids in map(np.array, product(range(1, 5), repeat=4)):
        if t.is_final[ids[-1]] and all(t.is_final[a] or t.phones[a] == t.phones[b] for a, b in pairwise(ids)):
            total += np.exp(path_score(model, feats, ids))
    assert total == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("leak", [0, 3])
def test_memm_on_reordered_alignments(toy, leak):
    model, batch, t = random_memm(toy.transitions, leak), random_batch(24), toy.transitions
    reordered = alignment_of(toy.problem(0).reference)
    visits = np.split(reordered, np.flatnonzero(~t.is_self_loop[reordered])[1:])
    plain = np.concatenate([np.roll(visit, -1) for visit in visits])
    expected = pytest.approx(memm_log_probability(model, batch.feats, plain), abs=1e-3)
    for ids in reordered, plain:
        assert path_score(model, batch.feats, ids) == expected
        assert memm_stats(model, batch, ids).totals["objective"] == expected
    check_gradient(model, lambda tried: memm_stats(tried, batch, reordered, 0))


def test_a_combination_is_a_weighted_mean(toy):
    memm, hmm = random_memm(toy.transitions, 3), random_hmm(toy.transitions)
    feats, ids = random_batch(24).feats, alignment_of(toy.problem(0).reference)
    both, first, second = (path_score(each, feats, ids) for each in (Combination(hmm, memm, 0.3), hmm, memm))
    assert both == pytest.approx(0.7 * first + 0.3 * second, abs=1e-3)
    with pytest.raises(DtkError, match="differ in their transition ids"):
        Combination(random_hmm(class_transitions(left_to_right(1), 2)), memm, 0.5)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("kind", ["hcrf", "memm", "combination"])
@pytest.mark.filterwarnings("error")
def test_files_keep_the_model_and_damage_is_reported(kind, binary, tmp_path):
    memm, feats = random_memm(class_transitions(left_to_right(2), 2), 3), random_batch(5).feats
    hcrf = moved(Hcrf.from_hmm(memm.hmm, Start(full=True)))
    model = {"hcrf": hcrf, "memm": memm, "combination": Combination(hcrf, memm, 0.3)}[kind]
    write_model(path := tmp_path / "a.mdl", model, binary)
    again = read_model(path)
    assert again.fingerprint == model.fingerprint
    np.testing.assert_allclose(score_table(again.score(feats)), score_table(model.score(feats)), atol=1e-4)
    for data in damaged(path.read_bytes(), 150):
        path.write_bytes(data)
        with suppress(DtkError):
            model = read_model(path)
            with np.errstate(all="ignore"):  # Damage can leave numbers that are valid but absurd.
                assert model.pdfs.max() < score_table(model.score(feats)).shape[1]


@pytest.fixture(scope="module")
def correlated():
    """Classes that differ a little in their means, and much in how their two features go together."""
    rng, labels = np.random.default_rng(0), np.arange(120) % 2
    covariances = [[1, 0.8], [0.8, 1]], [[1, -0.8], [-0.8, 1]]
    batch = Batch.of([rng.multivariate_normal([0.5 * label, 0], covariances[label], 8) for label in labels])
    parent = train_ml(batch, labels, "ab", DiagonalGaussian(2), Generative(num_states=2, ml_iters=2))
    return parent, batch, labels


def trained(correlated, train, settings, **options):
    return train(*correlated, **with_options({"settings": settings}, {"num_batches": 4} | options))


@pytest.mark.parametrize("schedule", [{}, {"num_epochs": 0, "num_iters": 8}], ids=["mini-batches", "L-BFGS"])
@pytest.mark.parametrize("method", [(hcrf_classifier, HcrfTraining()), (memm_classifier, MemmTraining())])
def test_the_outer_product_learns_what_diagonal_gaussians_cannot(correlated, method, schedule):
    parent, batch, labels = correlated
    classifier = trained(correlated, *method, full=True, l2=2.0, **schedule)
    before, after = (np.sum(each.posteriors(batch).argmax(axis=1) != labels) for each in (parent, classifier))
    assert after < before / 2


def test_each_option_changes_the_classifier(correlated):
    shared = {
        "sharpness": 1.0,
        "num_epochs": 2,
        "num_batches": 3,
        "step_size": 0.5,
        "num_iters": 1,
        "l2": 5.0,
    }
    for method, own in (
        ((hcrf_classifier, HcrfTraining()), {"margin": 0.0, "acoustic_scale": 0.2}),
        ((memm_classifier, MemmTraining()), {"leak": 1.0}),
    ):
        choices = [{}, *({name: value} for name, value in (shared | own).items())]
        models = {
            trained(correlated, *method, **{"num_epochs": 1} | each).model.fingerprint for each in choices
        }
        assert len(models) == len(choices)


def test_a_heavy_penalty_holds_the_weights(correlated):
    loose, held = (trained(correlated, hcrf_classifier, HcrfTraining(), l2=l2).model for l2 in (1.0, 1e5))
    assert np.abs(held.shifts).max() < np.abs(loose.shifts).max() / 50
    with pytest.raises(DtkError, match="out of range"):
        replace(held, shifts=held.shifts * np.nan)
