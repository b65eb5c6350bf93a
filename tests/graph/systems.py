"""A tiny lexicon with a monophone or a context-dependent model, and brute force over its graphs."""

import math
from collections import defaultdict
from itertools import count
from types import SimpleNamespace

import numpy as np

from dtk.graph.dictionary import Entry, Odds
from dtk.graph.lexicon import lexicon_graph, write_lang
from dtk.graph.preparation import LangSettings, build_lang
from dtk.graph.training import GraphCompiler
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import PDF_CLASS, Split, Table, Tree, write_tree
from dtk.io.stream import writing

ENTRIES = [
    Entry("a", ("x",)),
    Entry("a", ("y",), Odds(0.5)),
    Entry("be", ("x", "y")),
    Entry("bee", ("x", "y")),
    Entry("sea", ("z", "x", "z")),
]
SHAPES = [(1, 0), (2, 0), (2, 1), (3, 1)]


def random_tree(lang, width, centre, seed=0):
    """Each state of each phone asks about random sets of phones; silence asks nothing."""
    rng, pdfs = np.random.default_rng(seed), count()

    def grow(keys):
        if not keys:
            return next(pdfs)
        values = frozenset(np.flatnonzero(rng.random(len(lang.base_phones)) < 0.5).tolist())
        return Split(keys[0], values, grow(keys[1:]), grow(keys[1:]))

    children = [None] * len(lang.base_phones)
    for phones in lang.phone_sets:
        keys = [] if phones[0] in lang.silence_phones else [key for key in range(width) if key != centre]
        states = Table(PDF_CLASS, tuple(grow(keys) for _ in range(lang.topology.num_pdf_classes(phones[0]))))
        for phone in phones:
            children[phone] = states
    return Tree(width, centre, Table(centre, tuple(children)))


def tiny_system(shape=(3, 1), entries=ENTRIES, **settings):
    lang, lexicon = build_lang(entries, LangSettings(**settings))
    tree = random_tree(lang, *shape)
    transitions = Transitions.from_tree(lang.topology, tree)
    compiler = GraphCompiler(lang, lexicon_graph(lang, lexicon), tree, transitions)
    return SimpleNamespace(lang=lang, lexicon=lexicon, tree=tree, transitions=transitions, compiler=compiler)


def paths(graph, max_frames, self_loops=True):
    """The total probability of each (transition ids, words) of up to so many frames."""
    found = defaultdict(float)
    stack = [(graph.start, (), (), 0.0)]
    offsets, final = graph.offsets.tolist(), graph.final.tolist()
    arcs = list(zip(*(column.tolist() for column in (graph.dest, graph.ilabel, graph.olabel, graph.cost))))
    while stack:
        state, ids, words, cost = stack.pop()
        if ids and final[state] < math.inf:
            found[ids, words] += math.exp(-cost - final[state])
        for dest, label, word, more in arcs[offsets[state] : offsets[state + 1]]:
            if len(ids) + (label > 0) <= max_frames and (self_loops or dest != state):
                stack.append((dest, ids + (label,) * (label > 0), words + (word,) * (word > 0), cost + more))
    return dict(found)


def write_system(folder, system):
    """The lang folder, the tree, and a file that holds just the transition model."""
    write_lang(folder / "lang", system.lang, system.lexicon)
    write_tree(folder / "tree", system.tree)
    with writing(folder / "mdl") as writer:
        system.transitions.write(writer)
    return folder / "lang", str(folder / "tree"), str(folder / "mdl")
