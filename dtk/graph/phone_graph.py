"""The lattice-free denominator: a phone n-gram expanded through the tree, in as few arcs as can be found."""

from collections import Counter
from dataclasses import replace

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import check_range
from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.graph.expansion import HmmExpander, add_context, add_self_loops, context_needs, tree_windows
from dtk.graph.hclg import TransitionScales
from dtk.graph.network import Network, join
from dtk.graph.reduction import smallest_acceptor
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import Tree

MAX_ORDER = 6
_FLOW_PHONES = 50


class PhoneCounts:
    """What the alignments say: n-grams of base phones, with 0 beyond both ends, and each transition's use."""

    def __init__(self, lang: Lang, transitions: Transitions, order: int) -> None:
        check_range(1, MAX_ORDER, order=order)
        lang.check_model(transitions)
        self.lang, self.transitions, self.order = lang, transitions, order
        self.ngrams: Counter[tuple[int, ...]] = Counter()
        self.phones = np.zeros(len(lang.base_phones))
        self.ids = np.zeros(transitions.num_ids + 1)

    def add(self, alignment: Array, phones: Array) -> None:
        padded = [0] * (self.order - 1) + self.lang.base_phones[phones].tolist() + [0]
        self.ngrams.update(zip(*(padded[shift:] for shift in range(self.order))))
        np.add.at(self.phones, phones, 1.0)
        np.add.at(self.ids, alignment, 1.0)


def phone_graph(
    counts: PhoneCounts,
    tree: Tree,
    scales: TransitionScales = TransitionScales(),
    weigh_positions: bool = False,
) -> Graph:
    """An acceptor of transition ids with no epsilons.

    A triphone has an HMM for each answer of the tree to its places in words. They are equally likely, and
    together have the n-gram's probability on average over left neighbours. With `weigh_positions` they
    follow the alignments and have it exactly, but far fewer states can merge.
    """
    if not counts.ngrams:
        raise DtkError("there are no alignments to count phones in")
    lang, transitions = counts.lang, counts.transitions
    expander = HmmExpander(tree, transitions)
    needs = np.zeros((2, len(lang.base_phones)), bool)
    np.logical_or.at(needs.T, lang.base_phones, context_needs(tree, lang.topology.phones).T)
    net, triphones = add_context(_ngram_network(counts.ngrams), needs)
    _, pairs = np.unique(triphones[:, 1] * len(lang.base_phones) + triphones[:, 2], return_inverse=True)
    arcs, triphones, shares = _variants(counts, tree, triphones)
    if not weigh_positions:
        flows = _flows(net)
        shares = (np.bincount(pairs, flows) / np.bincount(pairs[arcs], flows[arcs]))[pairs[arcs]]
    # With costs as late as possible, HMMs that start alike can merge; and those that end alike still can.
    net = _paid_early(net).with_arcs(arcs)
    net = replace(net, cost=net.cost - np.log(shares))
    net = expander.expand(net, tree_windows(tree, triphones), cost_on_exit=True)
    net = replace(net, ilabel=_representatives(counts)[net.ilabel])
    net = smallest_acceptor(add_self_loops(smallest_acceptor(net), transitions))
    costs = transitions.costs(scales.transition_scale, scales.self_loop_scale)
    return replace(net, cost=net.cost + costs[net.ilabel]).graphs()[0]


def _ngram_network(ngrams: Counter[tuple[int, ...]]) -> Network:
    """The unsmoothed estimate, with a state for each history. No arc enters the start."""
    order = len(next(iter(ngrams)))
    states = {(0,) * (order - 1): 0}
    table = []
    for ngram, times in sorted(ngrams.items()):
        state = states.setdefault(ngram[:-1], len(states))
        following = states.setdefault(ngram[1:], len(states)) if ngram[-1] else 0
        table.append((state, following, ngram[-1], times))
    if order == 1:  # The one history becomes state 1, and the start is a copy of it that cannot end.
        table = [(state, 1, phone, count) for *_, phone, count in table for state in (0, 1) if state or phone]
    source, dest, phone, count = np.array(table).T
    cost = np.log(np.bincount(source, count)[source] / count)
    final = np.full(source.max() + 1, np.inf)
    final[source[phone == 0]] = cost[phone == 0]
    one_graph = np.zeros(1, int), np.zeros(len(final), int)
    return Network(source, dest, phone, 0 * phone, cost, final, *one_graph).with_arcs(phone > 0)


def _flows(net: Network) -> Array:
    """How often each arc is taken among an utterance's first phones."""
    weights = np.exp(-net.cost)
    visits: Array = np.zeros(net.num_states)
    for _ in range(_FLOW_PHONES):
        visits = np.bincount(net.dest, visits[net.source] * weights, net.num_states)
        visits[net.starts] = 1
    return visits[net.source] * weights + 1e-30


def _paid_early(net: Network) -> Network:
    """Move the cost that all ways out of a state share to the ways in."""
    least = net.final.copy()
    np.minimum.at(least, net.source, net.cost)
    least[net.starts] = 0
    return replace(net, cost=net.cost - least[net.source] + least[net.dest], final=net.final - least)


def _variants(counts: PhoneCounts, tree: Tree, triphones: Array) -> tuple[Array, Array, Array]:
    """Each distinct HMM that the tree gives to some placing of these base triphones within words.

    Returns the index of each one's base triphone, a triphone of real phones that has it, and its share.
    """
    lang = counts.lang
    seen = np.append(0, np.flatnonzero(counts.phones))
    places = [lang.word_boundaries.get(phone) for phone in range(len(counts.phones))]
    opens = np.array([place not in ("internal", "end") for place in places])
    closes = np.array([place not in ("internal", "begin") for place in places])
    frequency = np.maximum(counts.phones, 1)
    arcs, variants, shares = np.arange(len(triphones)), triphones, np.ones(len(triphones))
    for column in (1, 0, 2):
        rows, choices = join(variants[:, column], lang.base_phones[seen], len(places))
        arcs, variants, shares = arcs[rows], variants[rows], shares[rows] * frequency[seen[choices]]
        variants[:, column] = seen[choices]
        if column != 1:
            first, second = variants[:, column // 2], variants[:, column // 2 + 1]
            fits = (closes[first] == opens[second]) | (variants[:, column] == 0)
            fits |= np.bincount(arcs, fits)[arcs] == 0  # The n-gram may allow what no word does.
            arcs, variants, shares = arcs[fits], variants[fits], shares[fits]
    hmms = arcs
    num_classes = np.zeros(len(places), int)
    num_classes[seen[1:]] = [lang.topology.num_pdf_classes(phone) for phone in seen[1:].tolist()]
    for pdf_class in range(num_classes.max()):
        asked = np.flatnonzero(num_classes[variants[:, 1]] > pdf_class)
        hmms = hmms * np.int64(tree.num_pdfs + 1)
        hmms[asked] += 1 + tree.pdfs(tree_windows(tree, variants[asked]), np.full(len(asked), pdf_class))
        _, firsts, hmms = np.unique(hmms, return_index=True, return_inverse=True)
    shares = np.bincount(hmms, shares) / np.bincount(arcs, shares)[arcs[firsts]]
    return arcs[firsts], variants[firsts], shares


def _representatives(counts: PhoneCounts) -> Array:
    """For each transition id, the same arc in the most used row with its base phone, HMM state and pdf."""
    transitions = counts.transitions
    phones, states, pdfs = transitions.triples.T
    shapes = np.zeros(len(counts.phones), int)
    for shape, members in enumerate(transitions.topology.groups().values()):
        shapes[members] = shape
    by_use = np.argsort(-np.bincount(transitions.rows, counts.ids)[1:], kind="stable")
    kinds = np.column_stack((counts.lang.base_phones[phones], shapes[phones], states, pdfs))
    _, firsts, kind = np.unique(kinds[by_use], axis=0, return_index=True, return_inverse=True)
    chosen = np.zeros(len(phones) + 1, int)
    chosen[by_use + 1] = by_use[firsts][kind.ravel()] + 1
    first_ids, rows = transitions.first_ids, transitions.rows
    return np.arange(len(rows)) - first_ids[rows] + first_ids[chosen[rows]]
