import math

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.graph.dictionary import Entry
from dtk.graph.hclg import TransitionScales, decoding_graph
from dtk.graph.lexicon import lexicon_graph
from tests.graph.systems import SHAPES, paths, tiny_system


def build(system, grammar, scales=TransitionScales()):
    lexicon = lexicon_graph(system.lang, system.lexicon, disambiguate=True)
    return decoding_graph(system.lang, lexicon, grammar, system.tree, system.transitions, scales)


@pytest.mark.parametrize("positions", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_hclg_is_the_union_of_its_sentences_training_graphs(shape, positions, monkeypatch):
    monkeypatch.setattr("dtk.graph.hclg._TIE_COST", 0.0)
    system = tiny_system(shape, num_nonsil_states=2, num_sil_states=3, position_dependent_phones=positions)
    backoff = system.lang.words["#0"]
    arcs = [
        (0, 1, 2, 2, 0.5),
        (0, 1, backoff, 0, 1.0),
        (1, 1, 3, 3, 2.0),
        (1, 1, 4, 4, 1.5),
        (1, 2, 5, 5, 0.1),
    ]
    grammar = Graph.from_arcs(*zip(*arcs), final=[np.inf, 0.3, 0.2])
    costs = system.transitions.costs(0.7, 0.2)
    expected = {}
    for (_, words), chance in paths(grammar, 4).items():
        for (ids, _), weight in paths(system.compiler.compile(words), 9).items():
            expected[ids, words] = chance * weight * math.exp(-costs[list(ids)].sum())
    assert len(expected) > 500
    assert paths(build(system, grammar, TransitionScales(0.7, 0.2)), 9) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("arcs", "message"),
    [
        ([(0, 1, 99, 99, 0)], "another lang folder"),
        ([(0, 0, 2, 2, 0)], "no sentence"),
        ([(0, 1, 2, 2, 0), (0, 1, 2, 3, 0)], "two outputs"),
    ],
)
def test_a_bad_grammar_is_named(arcs, message):
    with pytest.raises(DtkError, match=message):
        build(tiny_system(), Graph.from_arcs(*zip(*arcs), final=[np.inf, 0]))


def test_of_equally_likely_homophones_the_first_wins():
    system = tiny_system(entries=[Entry("o", ("a",)), Entry("oh", ("a",))], num_nonsil_states=1, sil_prob=0.0)
    first, second = system.lang.words["o"], system.lang.words["oh"]
    grammar = Graph.from_arcs([0, 0], [1, 1], [second, first], [second, first], [0, 0], [np.inf, 0])
    chances = {words: chance for (_, words), chance in paths(build(system, grammar), 1).items()}
    assert 0.98 < chances[second,] / chances[first,] < 0.995
