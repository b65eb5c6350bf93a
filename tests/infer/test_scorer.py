import os
import subprocess
import sys

import numpy as np
import pytest

from dtk.core.errors import UnusableUtterance
from dtk.core.lattice import Lattice
from dtk.core.scores import Scores
from dtk.core.weights import Weights
from dtk.infer.accumulate import accumulate, add_weights, component_weights, no_counts, stacked, unstacked
from dtk.infer.scorer import rescore, score_entries, score_table
from tests.infer.problems import NUM_IDS, exact_table, random_scores


@pytest.mark.parametrize("frames", [1, 31, 32, 100])
def test_scores_equal_the_log_sum_of_exponentials(frames):
    rng = np.random.default_rng(frames)
    scores = random_scores(rng, frames, width=79, sizes=[*range(1, 9), 13, 40])
    exact = exact_table(scores)
    np.testing.assert_allclose(score_table(scores), exact, atol=3e-5)
    times, ids = rng.integers(frames, size=200), rng.integers(1, NUM_IDS + 1, 200)
    np.testing.assert_allclose(score_entries(scores, times, ids), exact[times, scores.pdfs[ids]], atol=3e-5)


def test_a_processor_with_narrow_registers_gives_the_same_scores(tmp_path):
    code = f"import {__name__} as tests; tests.test_scores_equal_the_log_sum_of_exponentials(100)"
    narrow = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    assert subprocess.run([sys.executable, "-c", code], env=os.environ | narrow).returncode == 0


def test_a_table_of_scores_passes_through():
    table = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    np.testing.assert_array_equal(score_table(Scores.from_table(table, [0, 0, 1, 2])), table)


def test_rescoring_includes_the_base():
    scores, alignment = random_scores(np.random.default_rng(0), 5), np.array([1, 2, 2, 6, 3])
    expected = exact_table(scores)[np.arange(5), scores.pdfs[alignment]].sum() + scores.base.sum()
    assert rescore(Lattice.from_alignment(alignment), scores).acoustic_cost[0] == pytest.approx(
        -expected, 1e-5
    )


@pytest.mark.parametrize("alignment", [[1, 2], [1, 2, 7], [1, 0, 2], [1, -3, 2]])
def test_a_lattice_that_does_not_fit_is_refused(alignment):
    with pytest.raises(UnusableUtterance):
        rescore(Lattice.from_alignment(alignment), random_scores(np.random.default_rng(0), 3))


def test_statistics_are_the_weighted_scores_gradient_in_the_rows():
    rng = np.random.default_rng(1)
    scores = random_scores(rng, 70)
    weights = Weights(rng.integers(70, size=400), rng.integers(1, NUM_IDS + 1, 400), rng.normal(size=400))
    counts = accumulate(scores, weights)

    def objective(rows):
        table = exact_table(Scores(scores.frames, rows, scores.offsets, scores.pdfs, scores.base))
        return weights.value @ table[weights.frame, scores.pdfs[weights.transition]]

    for index in np.ndindex(scores.rows.shape):
        step = np.zeros(scores.rows.shape)
        step[index] = 2**-8
        slope = (objective(scores.rows + step) - objective(scores.rows - step)) * 2**7
        assert counts.components[index] == pytest.approx(slope, abs=2e-3)
    np.testing.assert_allclose(counts.transitions, np.bincount(weights.transition, weights.value))


def test_stacked_sides_get_the_counts_that_they_would_get_alone():
    rng = np.random.default_rng(2)
    scores = random_scores(rng, 70)
    sides = [
        Weights(rng.integers(70, size=n), rng.integers(1, NUM_IDS + 1, n), rng.random(n))
        for n in (300, 0, 90)
    ]
    counts, weights = no_counts(scores, 3), stacked(scores, sides)
    add_weights(counts, scores, weights, component_weights(scores, weights, 3))
    for side, found in zip(sides, unstacked(counts, 3), strict=True):
        np.testing.assert_array_equal(found.components, accumulate(scores, side).components)
        np.testing.assert_array_equal(found.transitions, accumulate(scores, side).transitions)
