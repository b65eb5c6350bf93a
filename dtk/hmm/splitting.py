"""Finds the question that best divides some contexts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array
from dtk.hmm.clustering import log_likelihood, standardised
from dtk.hmm.context_stats import LEFT, NO_CONTEXT, PHONE, RIGHT, ContextStats
from dtk.hmm.tree import PDF_CLASS

_KEYS = (PDF_CLASS, PHONE, LEFT, RIGHT)  # of questions that gain equally, the earlier is asked


@dataclass(frozen=True, eq=False)
class Division:
    gain: float  # in log-likelihood
    key: int
    values: frozenset[int]  # for which the answer is yes
    yes: Array  # event indices
    no: Array


class Splitter:
    """Tries every question about every key at once, as two matrix products."""

    def __init__(self, stats: ContextStats, questions: Sequence[frozenset[int]], min_count: float) -> None:
        self.sums = standardised(stats.sums)
        # A smaller set claims less about the phones that were never seen.
        about_phones = sorted(questions, key=len)
        about_states = [frozenset(range(end)) for end in range(1, stats.events[:, PDF_CLASS].max() + 1)]
        self._questions = [
            (key, values) for key in _KEYS for values in (about_states if key == PDF_CLASS else about_phones)
        ]
        # A fact is that a key has a value. Each event states four, and each question accepts some.
        span = 2 + max([int(stats.events.max()), *(max(values, default=0) for values in questions)])
        first_facts = np.arange(len(_KEYS)) * span + 1
        self._facts = stats.events + first_facts
        self._accepts = np.zeros((len(_KEYS) * span, len(self._questions)), bool)
        for column, (key, values) in enumerate(self._questions):
            self._accepts[[first_facts[key] + value for value in values], column] = True
        self._no_context = first_facts[LEFT] + NO_CONTEXT
        self._about_context = np.array([key in (LEFT, RIGHT) for key, _ in self._questions], bool)
        # However rare a phone is, its HMM states may be told apart.
        self._min_counts = np.array(
            [1 if key == PDF_CLASS else max(min_count, 1) for key, _ in self._questions]
        )
        # Whole numbers add exactly, so questions that accept the same facts have the same sum of tags.
        self._tags = np.random.default_rng(0).integers(2**36, size=len(self._accepts)).astype(float)

    def best_division(self, members: Array) -> Division | None:
        """Of these events, or None if no question leaves enough frames on both sides."""
        sums, facts = self.sums[members], self._facts[members]
        total = sums.sum(axis=0)
        if len(members) < 2:
            return None
        stated = np.bincount(facts.ravel(), minlength=len(self._accepts)) > 0
        states = np.zeros((stated.sum(), len(members)))
        states[(stated.cumsum() - 1)[facts], np.arange(len(members))[:, None]] = 1
        by_fact = states @ sums

        accepts = self._accepts[stated].astype(float)
        counts = by_fact[:, -1] @ accepts
        allowed = np.minimum(counts, total[-1] - counts) >= self._min_counts
        if stated[self._no_context]:
            allowed &= ~self._about_context
        if not len(asked := np.flatnonzero(allowed)):
            return None
        _, firsts = np.unique((self._tags[stated] @ accepts)[asked], return_index=True)
        asked = asked[np.sort(firsts)]

        yes_sums = accepts[:, asked].T @ by_fact
        scores = log_likelihood(yes_sums) + log_likelihood(total - yes_sums)
        # Rounding must not choose between questions that divide the events alike.
        best = int((scores >= scores.max() - 1e-9 * total[-1]).argmax())
        key, values = self._questions[asked[best]]
        answers = self._accepts[facts[:, key], asked[best]]
        gain = float(scores[best] - log_likelihood(total))
        return Division(gain, key, values, members[answers], members[~answers])
