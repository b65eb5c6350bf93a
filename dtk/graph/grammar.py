"""The grammar transducer G of an n-gram model."""

import math
from collections.abc import Mapping

import numpy as np

from dtk.core.graph import Graph
from dtk.graph.ngram import BEGIN, END, Ngram, NgramModel

_COST_PER_LOG10 = -math.log(10)


def grammar_graph(model: NgramModel, word_ids: Mapping[str, int], backoff_label: int) -> Graph:
    """A state for each history that predicts something, with arcs sorted by input label.

    Back-off arcs read `backoff_label` (#0) and write nothing. N-grams with unknown words are left out.
    """
    ngrams = [
        ngram for ngram, value in model.log_probs.items() if value > -math.inf and _fits(ngram, word_ids)
    ]
    states = {
        history: state for state, history in enumerate(dict.fromkeys([(), *(each[:-1] for each in ngrams)]))
    }

    def arrive(history: Ngram) -> tuple[int, float]:
        """The state of the longest suffix that has one, and the back-off weights on the way to it."""
        weight = 0.0
        while history not in states:
            weight += model.backoffs.get(history, 0.0) if len(history) < model.order else 0.0
            history = history[1:]
        return states[history], weight

    final = np.full(len(states), -np.inf)
    arcs = []
    for ngram in ngrams:
        if ngram[-1] == END:
            final[states[ngram[:-1]]] = model.log_probs[ngram]
        else:
            dest, weight = arrive(ngram)
            word = word_ids[ngram[-1]]
            arcs.append((states[ngram[:-1]], dest, word, word, model.log_probs[ngram] + weight))
    for history, state in states.items():
        if history:
            dest, weight = arrive(history[1:])
            arcs.append((state, dest, backoff_label, 0, model.backoffs.get(history, 0.0) + weight))
    table = np.array([arc for arc in arcs if arc[-1] > -math.inf]).reshape(-1, 5)
    source, dests, ilabel, olabel, weights = table[np.argsort(table[:, 2], kind="stable")].T
    start = arrive((BEGIN,))[0]
    return Graph.from_arcs(
        source, dests, ilabel, olabel, weights * _COST_PER_LOG10, final * _COST_PER_LOG10, start
    )


def _fits(ngram: Ngram, word_ids: Mapping[str, int]) -> bool:
    """Whether it predicts something, from known words with sentence marks only at its ends."""
    inner = ngram[ngram[0] == BEGIN : len(ngram) - (ngram[-1] == END)]
    return ngram != (BEGIN,) and all(word in word_ids for word in inner)
