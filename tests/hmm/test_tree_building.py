from itertools import product

import numpy as np
import pytest

from dtk.hmm.context_stats import LEFT, NO_CONTEXT, PHONE, RIGHT, ContextStats
from dtk.hmm.lang import Root
from dtk.hmm.questions import clustered_questions
from dtk.hmm.splitting import Splitter
from dtk.hmm.topology import Topology, left_to_right
from dtk.hmm.tree import PDF_CLASS
from dtk.hmm.tree_building import Growth, grow_tree

QUESTIONS = [frozenset(each) for each in ([1], [2], [3], [4], [1, 2], [2, 4], [0, 1, 3])]


def random_frames(seed):
    rng = np.random.default_rng(seed)
    events = rng.integers([0, 1, 0, 0], [5, 5, 5, 3], (600, 4))
    effects = rng.normal(size=(4, 5, 3))
    return events, rng.normal(size=(600, 3)) + effects[np.arange(4), events].sum(axis=1)


@pytest.mark.parametrize("seed", range(8))
def test_the_best_division_equals_that_found_by_trying_each_question(seed):
    events, feats = random_frames(seed)

    def likelihood(x):
        return -len(x) * np.log(x.var(axis=0)).sum() / 2

    asked = [*product((LEFT, PHONE, RIGHT), QUESTIONS), (PDF_CLASS, {0}), (PDF_CLASS, {0, 1})]
    answers = [(key, np.isin(events[:, key], list(values))) for key, values in asked]
    best = max(
        likelihood(feats[yes]) + likelihood(feats[~yes]) - likelihood(feats)
        for key, yes in answers
        if key == PDF_CLASS or 140 <= yes.sum() <= 460
    )
    stats = ContextStats.of(events, feats)
    division = Splitter(stats, QUESTIONS, 140).best_division(np.arange(len(stats.events)))
    assert division.gain == pytest.approx(best)
    assert set(stats.events[division.yes, division.key]) <= division.values


def test_phones_that_end_alike_form_a_question():
    events, _ = random_frames(0)
    phones, last = events[:, PHONE], events[:, PDF_CLASS] == 2
    feats = np.random.default_rng(0).normal(size=600) + 20 * np.where(last, phones % 2, phones > 2)
    questions = clustered_questions(ContextStats.of(events, feats[:, None]), [[1], [2], [3], [4], [5]])
    assert set(questions) == set(map(frozenset, [[1], [2], [3], [4], [5], [1, 2], [3, 4], [1, 3], [2, 4]]))


def test_roots_say_what_may_be_shared_and_split():
    events, feats = random_frames(1)
    events[events[:, PHONE] == 4, LEFT] = events[events[:, PHONE] == 4, RIGHT] = NO_CONTEXT
    roots = [Root(False, False, [1]), Root(True, False, [2]), Root(True, True, [3, 4])]
    topology = Topology({phone: left_to_right(3) for phone in range(1, 5)})
    grown = grow_tree(ContextStats.of(events, feats), topology, roots, QUESTIONS, 30, Growth(0, 5))
    pdfs = grown.tree.pdfs(events[:, :3].clip(0), events[:, 3])
    np.testing.assert_array_equal(np.bincount(pdfs), grown.sums[:, -1])
    windows = np.array(list(product(range(5), range(1, 5), range(5), range(3))))
    every = grown.tree.pdfs(windows[:, :3], windows[:, 3])
    sizes = [len(set(every[windows[:, PHONE] == phone])) for phone in range(1, 5)]
    assert sizes[:2] == [3, 1] and sizes[2] > 3 >= sizes[3]
