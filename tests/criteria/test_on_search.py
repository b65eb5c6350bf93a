from itertools import product

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.scores import Scores
from dtk.criteria.on_search import SearchCriterion
from dtk.criteria.outcome import Reference
from dtk.criteria.settings import CriterionSettings
from dtk.infer.search import Beams
from tests.criteria.test_on_graphs import ENDS, FRAMES, LABELS, STEPS, TABLE, TRANSCRIPT, TRUTH, denominator
from tests.criteria.toy import net

PATHS = np.array(list(product(range(4), repeat=FRAMES)))


def weigh(settings, table=TABLE, lattice_beam=100.0, min_weight=0.0):
    criterion = SearchCriterion(denominator(), LABELS, settings, Beams(100.0), lattice_beam, min_weight)
    return criterion.weigh(Scores.from_table(table, LABELS.pdfs), Reference(2 * TRUTH + 2, None, TRANSCRIPT))


def enumerated(settings, table):
    acoustic = settings.acoustic_scale * table[np.arange(FRAMES), PATHS].sum(1)
    costs = STEPS[np.insert(PATHS, 0, 4, axis=1)[:, :-1], PATHS].sum(1) + ENDS[PATHS[:, -1]]
    right = np.flatnonzero([sorted(path) == path and len(set(path)) == 4 for path in PATHS.tolist()])
    ids = 2 * PATHS[right] + 1 + (np.diff(PATHS[right], prepend=-1) > 0)
    # The transcript's five emitting arcs, its epsilon and its end each cost 1.
    own = acoustic[right] - settings.lm_scale * (7 + LABELS.transitions.costs(1.0, 0.1)[ids].sum(1))
    errors = (PATHS // 2 != TRUTH // 2).sum(1)
    boost = settings.boost * (settings.criterion == "bmmi")
    return np.logaddexp.reduce(own) - np.logaddexp.reduce(
        acoustic - settings.lm_scale * costs + boost * errors
    )


@pytest.mark.parametrize("name", ["mmi", "bmmi"])
def test_objective_and_gradient_equal_enumeration(name):
    settings = CriterionSettings(name, acoustic_scale=0.3, lm_scale=0.7, boost=0.2)
    sides, totals = weigh(settings)
    assert totals["objective"] == pytest.approx(enumerated(settings, TABLE), abs=1e-4)
    nudges = 1e-5 * np.eye(TABLE.size).reshape(-1, *TABLE.shape)
    slopes = [enumerated(settings, TABLE + each) - enumerated(settings, TABLE - each) for each in nudges]
    gradient = settings.acoustic_scale * net(sides, LABELS.pdfs, FRAMES)
    assert np.allclose(gradient.ravel(), np.array(slopes) / 2e-5, atol=1e-4)


@pytest.mark.parametrize("narrow", [{"lattice_beam": 0.5}, {"min_weight": 0.1}], ids=str)
def test_pruning_leaves_fewer_weights(narrow):
    settings = CriterionSettings(acoustic_scale=0.3)
    assert len(weigh(settings, **narrow)[0]["den"].value) < len(weigh(settings)[0]["den"].value)


@pytest.mark.parametrize("options", [{"criterion": "smbr"}, {"n_best": 2}, {"drop_frames": True}], ids=str)
def test_what_needs_lattices_is_refused(options):
    with pytest.raises(DtkError, match="a search allows mmi or bmmi"):
        weigh(CriterionSettings(**options))
