import numpy as np
import pytest

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.graph import Graph
from dtk.lattice.lm_rescore import WordScorer, lm_rescore
from tests.lattice.examples import assert_same, hypotheses, lattice_of, random_lattice


def backoff_grammar(seed):
    """State 0 has words 1 to 3; the other states have some of them, and back off to an earlier state."""
    rng = np.random.default_rng(seed)
    pairs = [(state, word) for state in range(5) for word in (1, 2, 3) if not state or rng.random() < 0.5]
    arcs = [(state, rng.integers(5), word, word, 3 * rng.random()) for state, word in pairs]
    arcs += [(state, rng.integers(state), 9, 0, rng.normal()) for state in range(1, 5)]
    return Graph.from_arcs(*zip(*arcs), final=[2, 1, np.inf, 4, np.inf], start=4)


def sentence_cost(grammar, words):
    matrices = np.full((5, 5, 5), np.inf)
    np.minimum.at(matrices, (grammar.olabel, grammar.source, grammar.dest), grammar.cost)
    costs = np.where(np.arange(5) == grammar.start, 0, np.inf)
    for word in (*words, None):
        for _ in range(5):
            costs = np.minimum(costs, (costs[:, None] + matrices[0]).min(0))
        costs = (costs[:, None] + matrices[word]).min(0) if word else costs + grammar.final
    return costs.min()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("scale", [0.5, -1])
def test_each_path_gains_the_grammars_best_cost(seed, scale):
    lattice, grammar = random_lattice(seed, words=4, wordless=0.6), backoff_grammar(seed)
    allowed = [each for each in hypotheses(lattice) if 4 not in each.words]
    expected = [
        each._replace(graph=each.graph + scale * sentence_cost(grammar, each.words)) for each in allowed
    ]
    assert_same(hypotheses(lm_rescore(lattice, WordScorer(grammar), scale)), expected, 1e-3)


def test_grammars_that_cannot_score_a_lattice():
    lattice = lattice_of([(0, 1, 4, 0, 0, [1])])
    with pytest.raises(UnusableUtterance, match="allows none"):
        lm_rescore(lattice, WordScorer(backoff_grammar(0)), 1)
    with pytest.raises(DtkError, match="wordless arcs in a row"):
        lm_rescore(lattice, WordScorer(Graph.from_arcs([0], [0], [0], [0], [-1], [0])), 1)
