"""Grows a triphone tree by greedy splitting, then merges the leaves that are alike."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.hmm.clustering import log_likelihood, merges
from dtk.hmm.context_stats import PHONE, ContextStats
from dtk.hmm.lang import Root
from dtk.hmm.splitting import Division, Splitter
from dtk.hmm.topology import Topology
from dtk.hmm.tree import PDF_CLASS, Node, Split, Table, Tree


@dataclass(frozen=True)
class Growth:
    thresh: Annotated[float, "Least gain in log-likelihood for which a leaf is split."] = 300.0
    min_count: Annotated[float, "Least number of frames on each side of a split by phone."] = 100.0
    cluster_thresh: Annotated[
        float, "Merge leaves at a loss below this; if negative, below the smallest split's gain."
    ] = -1.0


@dataclass(frozen=True, eq=False)
class GrownTree:
    tree: Tree
    sums: Array  # (pdfs, 2 dim + 1): the statistics of each pdf, which are zero for phones never seen
    gain: float  # in log-likelihood over the roots alone


@dataclass(eq=False)
class _Branch:
    members: Array  # event indices
    division: Division | None = None
    children: tuple["_Branch", ...] = ()
    pdf: int = -1

    def leaves(self) -> Iterator["_Branch"]:
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()

    def node(self) -> Node:
        if self.division is None:
            return self.pdf
        yes, no = (child.node() for child in self.children)
        return yes if yes == no else Split(self.division.key, self.division.values, yes, no)


def grow_tree(
    stats: ContextStats,
    topology: Topology,
    roots: Sequence[Root],
    questions: Sequence[frozenset[int]],
    max_leaves: int,
    growth: Growth = Growth(),
) -> GrownTree:
    """A tree with at most `max_leaves` pdfs, none of which is shared between roots."""
    _check_coverage(stats, topology, roots)
    stumps = [_stumps(stats, topology, root) for root in roots]
    every = [stump for group in stumps for stump in group]
    if max_leaves < len(every):
        raise DtkError(f"--max-leaves={max_leaves} is fewer than the tree's {len(every)} roots")
    splitter = Splitter(stats, questions, growth.min_count)
    splittable = [stump for root, group in zip(roots, stumps) if root.split for stump in group]
    gains = _split(splittable, splitter, max_leaves - len(every), growth.thresh)

    threshold = growth.cluster_thresh if growth.cluster_thresh >= 0 else min(gains, default=0)
    pdfs = [members for stump in every for members in _merged(stump, splitter.sums, threshold)]
    for pdf, leaves in enumerate(pdfs):
        for leaf in leaves:
            leaf.pdf = pdf

    def pooled(sums: Array, groups: list[list[_Branch]]) -> Array:
        return np.array([sum(sums[leaf.members].sum(axis=0) for leaf in group) for group in groups])

    before = log_likelihood(pooled(splitter.sums, [[stump] for stump in every])).sum()
    after = log_likelihood(pooled(splitter.sums, pdfs)).sum()
    subtrees = [
        group[0].node() if root.shared else Table(PDF_CLASS, tuple(stump.node() for stump in group))
        for root, group in zip(roots, stumps)
    ]
    return GrownTree(Tree(3, PHONE, _by_phone(roots, subtrees)), pooled(stats.sums, pdfs), after - before)


def _check_coverage(stats: ContextStats, topology: Topology, roots: Sequence[Root]) -> None:
    if sorted(phone for root in roots for phone in root.phones) != topology.phones:
        raise DtkError("the lang folder's roots must hold each phone of its topology once")
    sizes = {phone: topology.num_pdf_classes(phone) for phone in topology.phones}
    for phone, pdf_class in set(zip(*stats.events[:, [PHONE, PDF_CLASS]].T.tolist())):
        if pdf_class >= sizes.get(phone, 0):
            raise DtkError(f"the statistics are for another lang folder: state {pdf_class} of phone {phone}")


def _stumps(stats: ContextStats, topology: Topology, root: Root) -> list[_Branch]:
    """One leaf for the root or, if its HMM states may not share pdfs, one for each pdf class."""
    members = np.flatnonzero(np.isin(stats.events[:, PHONE], root.phones))
    if root.shared:
        return [_Branch(members)]
    pdf_classes = range(max(map(topology.num_pdf_classes, root.phones)))
    return [_Branch(members[stats.events[members, PDF_CLASS] == each]) for each in pdf_classes]


def _split(leaves: Sequence[_Branch], splitter: Splitter, max_splits: int, threshold: float) -> list[float]:
    """Keep splitting the leaf that gains most; returns the gains."""
    queue: list[tuple[float, int, _Branch, Division]] = []
    order, gains = count(), list[float]()
    while len(gains) < max_splits:
        for leaf in leaves:
            if (division := splitter.best_division(leaf.members)) and division.gain > threshold:
                heapq.heappush(queue, (-division.gain, next(order), leaf, division))
        if not queue:
            break
        _, _, leaf, leaf.division = heapq.heappop(queue)
        leaves = leaf.children = _Branch(leaf.division.yes), _Branch(leaf.division.no)
        gains.append(leaf.division.gain)
    return gains


def _merged(stump: _Branch, sums: Array, threshold: float) -> list[list[_Branch]]:
    """The stump's leaves, in groups that each become one pdf."""
    groups = [[leaf] for leaf in stump.leaves()]
    if threshold > 0:
        leaf_sums = np.array([sums[leaf.members].sum(axis=0, keepdims=True) for (leaf,) in groups])
        for kept, absorbed, loss in merges(leaf_sums):
            # The margin keeps rounding from undoing the smallest split itself.
            if loss >= threshold * (1 - 1e-6):
                break
            groups[kept], groups[absorbed] = groups[kept] + groups[absorbed], []
    return [group for group in groups if group]


def _by_phone(roots: Sequence[Root], subtrees: Sequence[Node]) -> Node:
    """Questions that halve the roots until one is left."""
    if len(roots) == 1:
        return subtrees[0]
    half = len(roots) // 2
    phones = frozenset(phone for root in roots[:half] for phone in root.phones)
    return Split(
        PHONE, phones, _by_phone(roots[:half], subtrees[:half]), _by_phone(roots[half:], subtrees[half:])
    )
