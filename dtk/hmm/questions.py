"""The sets of phones that a context tree may ask about."""

from collections.abc import Sequence

import numpy as np

from dtk.core.grouping import group_sums
from dtk.hmm.clustering import merges, standardised
from dtk.hmm.context_stats import PHONE, ContextStats
from dtk.hmm.lang import Lang
from dtk.hmm.tree import PDF_CLASS

_STATES = 3  # later states, which usually only silence has, are pooled with the third


def phone_questions(stats: ContextStats, lang: Lang) -> list[frozenset[int]]:
    """The clustered and the extra questions. The edge of an utterance, phone 0, answers as silence does."""
    questions = clustered_questions(stats, lang.phone_sets)
    with_edge = [each | {0} if lang.optional_silence in each else each for each in questions]
    return list(dict.fromkeys([*with_edge, *map(frozenset, lang.extra_questions)]))


def clustered_questions(stats: ContextStats, sets: Sequence[Sequence[int]]) -> list[frozenset[int]]:
    """Each of `sets`, and every cluster that forms as the most alike are pooled until two are left.

    Clustering is done on whole phones and on each HMM state alone: a left neighbour matters mostly by
    how it ends, and a right neighbour by how it starts.
    """
    set_of = {phone: index for index, phones in enumerate(sets) for phone in phones}
    owners = np.array([set_of.get(phone, len(sets)) for phone in stats.events[:, PHONE].tolist()])
    groups = owners * _STATES + np.minimum(stats.events[:, PDF_CLASS], _STATES - 1)
    rows, size = np.arange(len(groups)), (len(sets) + 1) * _STATES
    sums = standardised(group_sums(stats.sums, rows, groups, np.ones(len(rows)), size))
    sums = sums.reshape(len(sets) + 1, _STATES, -1)[:-1]

    questions = [frozenset(phones) for phones in sets]
    for parts in (sums, *np.split(sums, _STATES, axis=1)):
        seen = np.flatnonzero(parts[..., -1].sum(axis=1))
        clusters = [questions[index] for index in seen]
        for kept, absorbed, _ in list(merges(parts[seen]))[:-1]:
            clusters[kept] |= clusters[absorbed]
            questions.append(clusters[kept])
    return list(dict.fromkeys(questions))
