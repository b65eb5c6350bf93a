from dataclasses import replace

import numpy as np
import pytest

from dtk.core.errors import UnusableUtterance
from dtk.core.lattice import Lattice
from dtk.criteria.contest import Contest
from dtk.criteria.labels import Labels
from dtk.criteria.on_lattices import CRITERIA, LatticeCriterion
from dtk.criteria.outcome import Reference
from dtk.criteria.segments import Segments, segment_accuracy
from dtk.criteria.settings import CriterionSettings
from tests.criteria.toy import SLOT, Problem, alignment_of, dense, lattice_of, net

FRAMES = 3 * SLOT
BASE = CriterionSettings(acoustic_scale=0.3, lm_scale=0.7, slope=0.4)
CASES = [replace(BASE, criterion=name, n_best=n) for name in CRITERIA for n in (0, 9)]
every_criterion = pytest.mark.parametrize("settings", CASES, ids=lambda s: f"{s.criterion}-{s.n_best}")


def weigh(problem, settings, labels=None, words=None, **keywords):
    criterion = LatticeCriterion(labels or problem.toy.labels, settings, **keywords)
    reference = Reference(alignment_of(problem.reference), words)
    return criterion.weigh(problem.toy.scores(problem.table), reference, problem.lattice)


def objective(*arguments, **keywords):
    return weigh(*arguments, **keywords)[1]["objective"]


def problems(toy):
    return [toy.problem(seed, missing=seed % 3 == 0) for seed in range(9)]


@every_criterion
def test_objective_equals_enumeration(toy, settings):
    for problem in problems(toy):
        assert objective(problem, settings) == pytest.approx(
            problem.enumerated(settings), rel=1e-9, abs=1e-12
        )


@pytest.mark.parametrize("name", ["mmi", "bmmi", "mpfe", "smbr"])
@pytest.mark.parametrize("drop_frames", [False, True])
def test_contests_in_series_add_up(toy, name, drop_frames):
    settings, each = replace(BASE, criterion=name, drop_frames=drop_frames), problems(toy)
    criterion = LatticeCriterion(toy.labels, settings)
    contests = [criterion.contest(Reference(alignment_of(p.reference)), p.lattice, FRAMES) for p in each]
    scores = toy.scores(np.vstack([problem.table for problem in each]))
    sides, totals = criterion.weigh_contest(scores, Contest.in_series(contests))
    alone = [weigh(problem, settings) for problem in each]
    assert criterion.is_additive
    assert totals == pytest.approx({key: sum(own[key] for _, own in alone) for key in totals})
    expected = np.vstack([net(own, toy.labels.pdfs, FRAMES) for own, _ in alone])
    assert np.allclose(net(sides, toy.labels.pdfs, len(expected)), expected, atol=1e-9)


@every_criterion
@pytest.mark.parametrize("cancel", [True, False])
def test_weights_are_the_gradient_and_sum_to_zero(toy, settings, cancel):
    rng, settings = np.random.default_rng(0), replace(settings, cancel=cancel)
    for problem in problems(toy):
        weights = net(weigh(problem, settings)[0], toy.labels.pdfs, FRAMES)
        assert np.abs(weights.sum(1)).max() < 1e-8
        step = rng.integers(-1, 2, weights.shape) / 4096
        up, down = (objective(problem._replace(table=problem.table + s), settings) for s in (step, -step))
        assert (up - down) / 2 == pytest.approx(0.3 * (weights * step).sum(), rel=1e-4, abs=1e-10)


@every_criterion
def test_transition_weights_are_the_gradient_in_their_log_probabilities(toy, settings):
    problem, t = toy.problem(1), toy.transitions
    step = np.random.default_rng(0).normal(size=t.num_ids + 1) * 1e-5
    weights = net(weigh(problem, settings)[0], np.arange(t.num_ids + 1), FRAMES).sum(0)
    up, down = (objective(problem, settings, lattice_log_probs=t.log_probs - s) for s in (step, -step))
    assert (up - down) / 2 == pytest.approx(0.3 * weights @ step, rel=1e-4, abs=1e-12)


def test_sentence_loss_is_mce_at_slope_one(toy):
    for problem in problems(toy):
        (a, first), (b, second) = (weigh(problem, CriterionSettings(name)) for name in ("sentence", "mce"))
        assert first == pytest.approx(second)
        assert np.allclose(*(net(sides, toy.labels.pdfs, FRAMES) for sides in (a, b)), atol=1e-9)


def choices(toy, *slots, reference):
    """A lattice with the named choices in each slot, and flat scores."""
    rng = np.random.default_rng(0)
    spans = [(slot, slot + 1) for slot, names in enumerate(slots) for _ in names]
    pieces = toy.spoken(rng, *(name for names in slots for name in names))
    lattice = replace(lattice_of(rng, spans, pieces), graph_cost=np.zeros(len(spans)))
    table = np.zeros((SLOT * len(slots), toy.transitions.num_pdfs))
    return Problem(toy, lattice, pieces, toy.spoken(rng, *reference), table)


def test_the_reference_is_any_timing_of_its_phones_or_words(toy):
    problem = choices(toy, ["B", "<eps>"], ["BEE", "<eps>"], reference=["B", "<eps>"])
    sentence, words = CriterionSettings("sentence"), np.array([toy.lang.words.ids["B"]])
    assert objective(problem, sentence) == pytest.approx(0.5)
    assert objective(problem, sentence, words=words) == pytest.approx(0.25)
    # Without a lang, silence is a phone like any other.
    assert objective(problem, sentence, Labels(toy.transitions)) == pytest.approx(0.25)


@pytest.mark.parametrize("name", CRITERIA)
def test_nothing_is_learnt_without_a_competitor(toy, name):
    sides, _ = weigh(choices(toy, ["A"], reference=["A"]), CriterionSettings(name))
    assert len(sides["num"].value) == len(sides["den"].value) == 0


def test_mce_keeps_its_precision_when_the_reference_is_far_ahead(toy):
    problem = choices(toy, ["A", "B"], reference=["A"])
    problem = problem._replace(lattice=replace(problem.lattice, graph_cost=np.array([0, 100.0])))
    sides, totals = weigh(problem, CriterionSettings("mce", slope=0.01))
    gain = 1 / (1 + np.exp(-1))
    assert totals["objective"] == pytest.approx(gain)
    assert sides["den"].value == pytest.approx([0.01 * gain * (1 - gain)] * SLOT)


def test_a_missing_reference_is_added_and_counted(toy):
    problem = choices(toy, ["A"], ["A", "AB"], reference=["A", "B"])
    truth = alignment_of(problem.reference)
    sides, totals = weigh(problem, CriterionSettings())
    assert totals["missing_references"] == 1 and totals["objective"] < -10
    assert sides["num"].value[sides["num"].frame == SLOT] == pytest.approx([1], abs=1e-4)
    problem.table[np.arange(len(truth)), toy.labels.pdfs[truth]] = 1000
    assert -1e-6 < objective(problem, CriterionSettings()) <= 0


def test_frames_are_dropped_where_the_lattice_lacks_the_reference(toy):
    problem = choices(toy, ["B", "A"], ["A"], reference=["B", "B"])
    problem.reference[0] = problem.pieces[0]
    sides, totals = weigh(problem, CriterionSettings(drop_frames=True))
    assert totals["dropped_frames"] == SLOT
    assert set(sides["num"].frame) == set(sides["den"].frame) == set(range(SLOT))
    assert len(sides["ml"].frame) == 2 * SLOT


@pytest.mark.parametrize("name", CRITERIA)
def test_dropped_frames_leave_the_objective_too(toy, name):
    problem, settings = toy.problem(0, missing=True), replace(BASE, criterion=name, drop_frames=True)
    sides, totals = weigh(problem, settings)
    assert 0 < totals["dropped_frames"] < FRAMES
    step = np.random.default_rng(0).integers(-1, 2, problem.table.shape) / 4096
    up, down = (objective(problem._replace(table=problem.table + s), settings) for s in (step, -step))
    slope = 0.3 * (net(sides, toy.labels.pdfs, FRAMES) * step).sum()
    assert (up - down) / 2 == pytest.approx(slope, rel=1e-4, abs=1e-12)


def test_cancelling_takes_the_same_from_both_sides(toy):
    ids = np.arange(toy.transitions.num_ids + 1)
    cancelled, whole = (weigh(toy.problem(1), CriterionSettings(cancel=flag))[0] for flag in (True, False))
    num, den = (dense(whole[side], ids, FRAMES) for side in ("num", "den"))
    assert np.allclose(num.sum(1), 1) and np.minimum(num, den).sum() > 1
    assert np.allclose(dense(cancelled["den"], ids, FRAMES), den - np.minimum(num, den))


def test_silence_weight_scales_only_silence(toy):
    problem, classes = choices(toy, ["A", "<eps>"], reference=["A"]), toy.labels.silent.astype(int)
    sides, _ = weigh(problem, CriterionSettings(silence_weight=0.2))
    assert np.allclose(net(sides, classes, SLOT), [0.5, -0.1])


def test_priors_add_sides(toy):
    problem, pdfs = toy.problem(1), toy.labels.pdfs
    assert set(weigh(problem, CriterionSettings(priors="none"))[0]) == {"num", "den"}
    sides, _ = weigh(problem, CriterionSettings("mpe", priors="mmi"))
    mmi, _ = weigh(problem, CriterionSettings("mmi"))
    assert np.array_equal(sides["ml"].transition, alignment_of(problem.reference))
    assert np.allclose(net(sides, pdfs, FRAMES, "mmi_"), net(mmi, pdfs, FRAMES))


def test_without_a_lang_phones_are_grouped_by_their_pdfs(toy):
    ours, theirs = Labels(toy.transitions).phones[1:], toy.labels.phones[1:]
    assert np.array_equal(ours, theirs)


def test_poveys_accuracy():
    reference = Segments([0, 10], [10, 20], [1, 2])
    accuracy = segment_accuracy(Segments([0, 8, 14, 0], [8, 14, 20, 9], [1, 3, 2, 0]), reference)
    assert accuracy == pytest.approx([0.6, -0.6, 0.2, 0])


def test_unusable_lattices_are_named(toy):
    problem, none = toy.problem(1), np.zeros(0)
    lattice = problem.lattice
    for bad, cause in [
        (Lattice(np.zeros(2), none, none, none, none, none, np.zeros(1), none), "no complete path"),
        (Lattice.from_alignment([1, 2]), "2 frames"),
        (replace(lattice, transitions=lattice.transitions + 10**6), "transition ids"),
        (replace(lattice, word=lattice.word + 1000), "lexicon"),
    ]:
        with pytest.raises(UnusableUtterance, match=cause):
            weigh(problem._replace(lattice=bad), CriterionSettings("mwe"))
