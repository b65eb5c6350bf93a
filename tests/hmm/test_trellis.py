from itertools import product

import numpy as np
import pytest

from dtk.core.batch import Batch
from dtk.core.scores import Scores
from dtk.hmm import trellis
from dtk.hmm.topology import NO_PDF, ergodic, left_to_right, silence_hmm
from dtk.hmm.trellis import ClassHmms, Trellis, class_transitions

LENGTHS = np.array([1, 4, 3, 2])
each_hmm = pytest.mark.parametrize(
    ("hmm", "least"), [(left_to_right(1), 1), (left_to_right(3), 3), (ergodic(2), 1), (silence_hmm(3), 3)]
)


def enumerated(transitions, table, label):
    """The likelihood, and each (frame, transition id)'s share of it, from every string of ids."""
    first = transitions.topology.hmms[label + 1][0]
    entry = dict(first.arcs) if first.pdf_class == NO_PDF else {0: 1}
    total, shares = 0.0, np.zeros((len(table), transitions.num_ids + 1))
    for ids in map(list, product(np.flatnonzero(transitions.phones == label + 1), repeat=len(table))):
        states, frames = transitions.hmm_states[ids], np.arange(len(ids))
        if np.array_equal(transitions.next_states[ids][:-1], states[1:]) and transitions.is_final[ids[-1]]:
            score = (transitions.log_probs[ids] + table[frames, transitions.pdfs[ids]]).sum()
            total += (probability := entry.get(states[0], 0) * np.exp(score))
            shares[frames, ids] += probability
    return total, shares / (total or 1)


@each_hmm
@pytest.mark.parametrize("arcs_at_once", [1, 10_000])
def test_likelihoods_and_weights_equal_enumeration(hmm, least, arcs_at_once, monkeypatch):
    monkeypatch.setattr(trellis, "_ARCS_AT_ONCE", arcs_at_once)
    rng, transitions = np.random.default_rng(0), class_transitions(hmm, 2)
    transitions = transitions.with_log_probs(-rng.random(transitions.num_ids + 1))
    table, values = rng.normal(size=(LENGTHS.sum(), transitions.num_pdfs)), rng.normal(size=(4, 2))
    paths = Trellis(ClassHmms(transitions), Scores.from_table(table, transitions.pdfs), LENGTHS)
    likelihoods, expected = np.zeros((4, 2)), np.zeros((len(table), transitions.num_ids + 1))
    for (index, frames), label in product(enumerate(np.split(np.arange(10), LENGTHS.cumsum()[:-1])), (0, 1)):
        likelihoods[index, label], shares = enumerated(transitions, table[frames], label)
        expected[frames] += values[index, label] * shares
    weights, found = paths.weights(values), np.zeros_like(expected)
    np.add.at(found, (weights.frame, weights.transition), weights.value)
    np.testing.assert_allclose(np.exp(paths.log_likelihoods()), likelihoods, rtol=1e-5)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert paths.hmms.min_frames == least
    assert len(paths.weights(0 * values).value) == 0


def test_a_wild_sequence_does_not_disturb_its_neighbours():
    transitions = class_transitions(left_to_right(1, 0.5), 1)
    scores = Scores.from_table([[-1], [-1e25], [-2]], transitions.pdfs)
    found = Trellis(ClassHmms(transitions), scores, np.ones(3)).log_likelihoods()
    np.testing.assert_allclose(found[:, 0], np.log(0.5) - [1, 1e25, 2], rtol=1e-6)


def test_a_batch_splits_into_whole_sequences():
    batch = Batch.of([np.full((length, 1), length) for length in LENGTHS])
    assert [part.feats[:, 0].tolist() for _, part in batch.parts(4)] == [[1, 4, 4, 4, 4], [3, 3, 3], [2, 2]]
    assert batch.selected(np.array([3, 0])).feats[:, 0].tolist() == [2, 2, 1]
