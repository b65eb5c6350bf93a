import math
from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pytest

from dtk.graph.hclg import TransitionScales
from dtk.graph.phone_graph import PhoneCounts, phone_graph
from dtk.hmm.alignment import phone_segments, phone_windows
from dtk.hmm.equal_alignment import equal_alignment
from tests.graph.systems import SHAPES, paths, tiny_system


def counted(system, order):
    counts, rng = PhoneCounts(system.lang, system.transitions, order), np.random.default_rng(0)
    graphs = system.compiler.compile_all([rng.integers(2, 6, rng.integers(1, 4)).tolist() for _ in range(30)])
    alignments = [equal_alignment(graph, system.transitions, 40, seed) for seed, graph in enumerate(graphs)]
    for alignment in alignments:
        counts.add(alignment, phone_segments(system.transitions, alignment).phones)
    return counts, alignments


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("positions", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_phone_sequence_has_its_ngram_probability(shape, positions, order):
    system = tiny_system(shape, num_sil_states=1, num_nonsil_states=1, position_dependent_phones=positions)
    counts, _ = counted(system, order)
    graph = phone_graph(counts, system.tree, TransitionScales(0, 0), weigh_positions=positions)
    assert graph.ilabel.all()
    histories, found = Counter(), defaultdict(float)
    for ngram, count in counts.ngrams.items():
        histories[ngram[:-1]] += count
    transitions = system.transitions
    for (ids, _), weight in paths(graph, 4).items():
        if not transitions.is_self_loop[list(ids)].any():
            phones = system.lang.base_phones[transitions.phones[list(ids)]]
            found[tuple(phones.tolist())] += weight
            pdfs = system.tree.pdfs(phone_windows(phones, *shape), 0 * phones)
            assert positions or pdfs.tolist() == transitions.pdfs[list(ids)].tolist()
    expected = {}
    for length in range(1, 5):
        for phones in product(np.unique(system.lang.base_phones)[1:].tolist(), repeat=length):
            padded = (0,) * (order - 1) + phones + (0,)
            ngrams = [padded[at : at + order] for at in range(length + 1)]
            if all(ngram in counts.ngrams for ngram in ngrams):
                expected[phones] = math.prod(counts.ngrams[each] / histories[each[:-1]] for each in ngrams)
    if order == 1:  # An utterance cannot be empty.
        expected = {phones: p / (1 - counts.ngrams[(0,)] / histories[()]) for phones, p in expected.items()}
    assert found == pytest.approx(expected, rel=1e-4)


def test_the_default_graph_is_smaller_nearly_normalised_and_holds_every_reference():
    system = tiny_system()
    counts, alignments = counted(system, 2)
    graph, exact = (
        phone_graph(counts, system.tree, TransitionScales(1, 1), weigh) for weigh in (False, True)
    )
    assert graph.num_arcs < exact.num_arcs
    steps = [np.zeros((each.num_states, each.num_states)) for each in (graph, exact)]
    for each, step in zip((graph, exact), steps):
        np.add.at(step, (each.source, each.dest), np.exp(-each.cost))
    totals = np.linalg.solve(np.eye(exact.num_states) - steps[1], np.exp(-exact.final))
    assert totals[exact.start] == pytest.approx(1, abs=1e-4)
    growth, exact_growth = (np.abs(np.linalg.eigvals(step)).max() for step in steps)
    assert growth == pytest.approx(exact_growth, abs=0.003)
    pdfs = system.transitions.pdfs
    for alignment in alignments:
        states = [graph.start]
        for pdf in pdfs[alignment]:
            states = graph.dest[np.isin(graph.source, states) & (pdfs[graph.ilabel] == pdf)]
        assert np.isfinite(graph.final[states]).any()
