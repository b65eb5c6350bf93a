"""Small random problems, and their answers by enumeration."""

import numpy as np
from scipy.special import logsumexp

from dtk.core.arrays import offsets_of
from dtk.core.graph import Graph
from dtk.core.scores import Scores

NUM_IDS = 6


def random_scores(rng, frames, width=4, sizes=(1, 6, 4)):
    rows = rng.normal(size=(sum(sizes), width))
    pdfs = np.arange(-1, NUM_IDS) % len(sizes)
    return Scores(rng.normal(size=(frames, width)), rows, offsets_of(sizes), pdfs, rng.normal(size=frames))


def exact_table(scores):
    """(frames, pdfs), without the base."""
    products = scores.frames.astype(float) @ scores.rows.T.astype(float)
    parts = np.split(products, scores.offsets[1:-1], axis=1)
    return np.stack([logsumexp(part, axis=1) for part in parts], axis=1)


def random_graph(rng, states=4, epsilons=3):
    """Each state has a self-loop and other arcs. Epsilons go forwards. Some costs are negative."""
    source = np.concatenate([np.arange(states), np.arange(states), rng.integers(states, size=2)])
    dest = np.concatenate([np.arange(states), np.roll(np.arange(states), -1), rng.integers(states, size=2)])
    labels = rng.integers(1, NUM_IDS + 1, len(source))
    pairs = np.sort([rng.choice(states, 2, replace=False) for _ in range(epsilons)]).reshape(-1, 2)
    source, dest = np.append(source, pairs[:, 0]), np.append(dest, pairs[:, 1])
    labels = np.append(labels, np.zeros(epsilons))
    final = np.where(np.arange(states) % 2, rng.random(states), np.inf)
    words, costs = rng.integers(3, size=len(source)), rng.uniform(-0.5, 2, len(source))
    return Graph.from_arcs(source, dest.astype(int), labels, words, costs, final)


def graph_paths(graph, frames, state=None):
    """(transition ids, words, cost) of each complete path with this many frames."""
    state = graph.start if state is None else state
    if frames == 0 and np.isfinite(graph.final[state]):
        yield (), (), float(graph.final[state])
    for arc in range(graph.offsets[state], graph.offsets[state + 1]):
        label, word = (tuple(x for x in [int(column[arc])] if x) for column in (graph.ilabel, graph.olabel))
        if len(label) <= frames:
            for labels, words, cost in graph_paths(graph, frames - len(label), graph.dest[arc]):
                yield label + labels, word + words, cost + float(graph.cost[arc])


def scored_paths(graph, scores, scale):
    table = exact_table(scores) + scores.base[:, None]
    return [
        (labels, words, cost - scale * table[np.arange(len(labels)), scores.pdfs[list(labels)]].sum())
        for labels, words, cost in graph_paths(graph, scores.num_frames)
    ]


def lattice_paths(lattice, node=0):
    """The arcs of each path."""
    if node == lattice.num_nodes - 1:
        yield []
    for arc in np.flatnonzero(lattice.source == node):
        for rest in lattice_paths(lattice, lattice.dest[arc]):
            yield [arc, *rest]
