from itertools import product

import numpy as np
import pytest

from dtk.core.errors import UnusableUtterance
from dtk.core.graph import Graph
from dtk.criteria.distinct_paths import distinct_paths

PDFS = np.array([-1, 0, 0, 1, 1, 2])


def count_paths(graph, sequence):
    """Epsilons must lead to later states."""
    steps = np.zeros((4, graph.num_states, graph.num_states))
    np.add.at(steps, (PDFS[graph.ilabel], graph.source, graph.dest), 1)
    closure = np.linalg.inv(np.eye(graph.num_states) - steps[-1])
    counts = closure[graph.start]
    for pdf in sequence:
        counts = counts @ steps[pdf] @ closure
    return round(counts @ np.isfinite(graph.final))


@pytest.mark.parametrize("seed", range(20))
def test_each_sequence_of_pdfs_has_one_path(seed):
    rng = np.random.default_rng(seed)
    source, dest = rng.integers(8, size=(2, 24))
    ids = np.where(source < dest, rng.integers(0, 6, 24), rng.integers(1, 6, 24))
    graph = Graph.from_arcs(
        source, dest, ids, ids, rng.random(24), np.where(rng.random(8) < 0.4, 1, np.inf), 1
    )
    distinct = distinct_paths(graph, PDFS)
    assert distinct.ilabel.all()
    for sequence in (each for length in range(5) for each in product(range(3), repeat=length)):
        assert count_paths(distinct, sequence) == min(count_paths(graph, sequence), 1)


def test_an_empty_graph_is_skipped():
    with pytest.raises(UnusableUtterance, match="empty"):
        distinct_paths(Graph.from_arcs([], [], [], [], [], [], start=-1), PDFS)
