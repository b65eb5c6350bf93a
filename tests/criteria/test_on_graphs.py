from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.core.scores import Scores
from dtk.criteria.labels import Labels
from dtk.criteria.on_graphs import CRITERIA, GraphCriterion
from dtk.criteria.outcome import Reference
from dtk.criteria.settings import CriterionSettings
from dtk.hmm.topology import Topology, left_to_right
from dtk.hmm.transitions import Transitions
from tests.criteria.toy import dense, net

# Two phones of two states. Pdf p has the self-loop 2p + 1 and the onward transition 2p + 2.
TRIPLES = [(1, 0, 0), (1, 1, 1), (2, 0, 2), (2, 1, 3)]
LABELS = Labels(Transitions(Topology({1: left_to_right(2), 2: left_to_right(2)}), TRIPLES))
FRAMES, TRUTH = 5, np.array([0, 0, 1, 2, 3])
RNG = np.random.default_rng(0)
STEPS, ENDS = RNG.random((5, 4)), np.append(RNG.random(4), np.inf)  # from each pdf, or the start
TABLE = RNG.normal(size=(FRAMES, 4)) * 2
# Pdfs 0, 1, 2 and 3 in order, with an epsilon on the way, and costs that must be ignored.
ARCS = [(0, 1, 2), (1, 1, 1), (1, 2, 4), (2, 2, 3), (2, 3, 0), (3, 4, 6), (4, 4, 5), (4, 5, 8), (5, 5, 7)]
TRANSCRIPT = Graph.from_arcs(*np.transpose(ARCS), np.zeros(9), np.ones(9), [np.inf] * 5 + [1])


def denominator(steps=STEPS):
    source, dest = np.nonzero(np.isfinite(steps))
    return Graph.from_arcs(source, dest, 2 * dest + 1, 0 * dest, steps[source, dest], ENDS, start=4)


def weigh(settings, table=TABLE, graph=None, min_weight=0.0):
    criterion = GraphCriterion(graph or denominator(), LABELS, settings, min_weight)
    reference = Reference(2 * TRUTH + 2, None, TRANSCRIPT if settings.numerator == "graph" else None)
    return criterion.weigh([criterion.supervised(Scores.from_table(table, LABELS.pdfs), reference)])[0]


def enumerated(settings, table):
    paths = np.array(list(product(range(4), repeat=FRAMES)))
    costs = STEPS[np.insert(paths, 0, 4, axis=1)[:, :-1], paths].sum(1) + ENDS[paths[:, -1]]
    p = np.exp(settings.acoustic_scale * table[np.arange(FRAMES), paths].sum(1) - settings.lm_scale * costs)
    right = (paths == TRUTH).all(1)
    if settings.numerator == "graph":
        right = np.array([sorted(path) == path and len(set(path)) == 4 for path in paths.tolist()])
    same_phone = (paths // 2 == TRUTH // 2).sum(1)
    return {
        "mmi": np.log(p[right].sum() / p.sum()),
        "bmmi": np.log(p[right].sum() / (p @ np.exp(settings.boost * (FRAMES - same_phone)))),
        "smbr": p @ (paths == TRUTH).sum(1) / p.sum(),
        "mpfe": p @ same_phone / p.sum(),
    }[settings.criterion]


@pytest.mark.parametrize("numerator", ["alignment", "graph"])
@pytest.mark.parametrize("name", CRITERIA)
def test_objective_and_gradient_equal_enumeration(name, numerator):
    settings = CriterionSettings(name, acoustic_scale=0.3, lm_scale=0.7, boost=0.2, numerator=numerator)
    sides, totals = weigh(settings)
    assert totals["objective"] == pytest.approx(enumerated(settings, TABLE), abs=1e-4)
    steps = np.eye(TABLE.size).reshape(-1, *TABLE.shape) * 1e-4
    slopes = [(enumerated(settings, TABLE + s) - enumerated(settings, TABLE - s)) / 2e-4 for s in steps]
    weights = net(sides, LABELS.pdfs, FRAMES)
    assert 0.3 * weights.ravel() == pytest.approx(slopes, abs=1e-5)
    assert np.abs(weights.sum(1)).max() < 1e-5


def test_transcript_paths_with_the_same_pdfs_count_once():
    twins = [
        (0, 6, 2),
        (6, 6, 1),
        (6, 1, 2),
        (6, 2, 4),
    ]  # A second state with pdf 0, before or beside the first.
    tied = Graph.from_arcs(*np.transpose(ARCS + twins), np.zeros(13), np.ones(13), [np.inf] * 5 + [1, np.inf])
    settings = CriterionSettings(numerator="graph")
    criterion = GraphCriterion(denominator(), LABELS, settings, 0.0)
    utterance = criterion.supervised(
        Scores.from_table(TABLE, LABELS.pdfs), Reference(2 * TRUTH + 2, None, tied)
    )
    [(sides, totals)] = criterion.weigh([utterance])
    assert totals["objective"] == pytest.approx(enumerated(settings, TABLE), abs=1e-4)
    assert net(sides, LABELS.pdfs, FRAMES) == pytest.approx(
        net(weigh(settings)[0], LABELS.pdfs, FRAMES), abs=1e-5
    )


def test_cancellation_is_by_pdf():
    sides, _ = weigh(CriterionSettings())
    assert not np.any(dense(sides["num"], LABELS.pdfs, FRAMES) * dense(sides["den"], LABELS.pdfs, FRAMES))


def test_a_reference_that_the_graph_lacks_is_added():
    steps = STEPS.copy()
    steps[1, 2] = np.inf
    sides, totals = weigh(CriterionSettings(), graph=denominator(steps))
    assert totals["missing_references"] == 1 and totals["objective"] < -10
    assert np.abs(net(sides, LABELS.pdfs, FRAMES).sum(1)).max() < 1e-5
    _, totals = weigh(CriterionSettings(), 200 * np.eye(4)[TRUTH] * 2, denominator(steps))
    assert -1e-3 < totals["objective"] <= 0


def test_the_mmi_prior_is_mmi():
    sides, mmi = weigh(CriterionSettings("smbr", priors="mmi"))[0], weigh(CriterionSettings())[0]
    assert np.allclose(net(sides, LABELS.pdfs, FRAMES, "mmi_"), net(mmi, LABELS.pdfs, FRAMES))


def test_small_weights_can_be_left_out():
    settings = CriterionSettings(acoustic_scale=1)
    assert len(weigh(settings, min_weight=0.01)[0]["den"].value) < len(weigh(settings)[0]["den"].value)


@pytest.mark.parametrize("option", [{"criterion": "mce"}, {"n_best": 5}, {"drop_frames": True}])
def test_what_needs_lattices_is_refused(option):
    with pytest.raises(DtkError, match=r"needs? lattices"):
        weigh(replace(CriterionSettings(), **option))
