"""From phones to transition ids: phonetic context, then each phone's HMM, then self-loops."""

import math
from dataclasses import replace

import numpy as np

from dtk.core.arrays import Array, offsets_of, spans
from dtk.graph.network import Network, distinct, join
from dtk.hmm.topology import NO_PDF, PhoneHmm, entry_probabilities
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import Tree

_OUTSIDE = -1  # In a template: the state before the phone, or the one after it.


def context_needs(tree: Tree, phones: list[int]) -> Array:
    """By phone id, whether the tree ever asks about its left neighbour, and its right: bool (2, ids)."""
    needs = np.zeros((2, max(phones) + 1), bool)
    for phone in phones:
        keys = {node.key for node in tree.reachable(phone) if not isinstance(node, int) and node.key >= 0}
        needs[:, phone] = tree.centre - 1 in keys, tree.centre + 1 in keys
    return needs


def add_context(net: Network, needs: Array) -> tuple[Network, Array]:
    """Split an epsilon-free phone graph until each arc knows the neighbours that its phone needs.

    Returns the new graph and each arc's (left, phone, right). No arc may enter a start state.
    A new state is an old one with the phones on either side of it, or 0 for one that nothing asks about.
    """
    end = needs.shape[1]  # Stands for the phone after the last.
    size = end + 1
    needs_left, needs_right = np.pad(needs, ((0, 0), (0, 1)))
    phone = net.ilabel

    def neighbours(states: Array, met_at: Array, edges: Array, edge_phone: int) -> tuple[Array, Array]:
        """Each arc with each phone that its state meets."""
        met = distinct(np.append(met_at.astype(np.int64) * size + phone, edges * np.int64(size) + edge_phone))
        arcs, matches = join(states, met // size, net.num_states)
        return arcs, met[matches] % size

    def junctions(arcs: Array, left: Array, right: Array) -> tuple[Array, Array]:
        pairs = np.where(needs_left[right], left, 0) * size + np.where(needs_right[left], right, 0)
        return np.divmod(distinct(arcs * size**2 + pairs), size**2)

    arcs, left = neighbours(net.source, net.dest, net.starts, 0)
    entered, before = junctions(arcs, left, phone[arcs])
    arcs, right = neighbours(net.dest, net.source, np.flatnonzero(np.isfinite(net.final)), end)
    exited, after = junctions(arcs, phone[arcs], right)
    entries, exits = join(entered, exited, len(phone))
    split, before, after = net.with_arcs(entered[entries]), before[entries], after[exits]

    square = np.int64(size**2)
    keys = np.concatenate((split.source * square + before, split.dest * square + after, net.starts * square))
    states, numbers = np.unique(keys, return_inverse=True)
    source, dest, starts = np.split(numbers, [len(before), 2 * len(before)])
    old, pairs = np.divmod(states, square)
    final = np.where((pairs == 0) | (pairs == end), net.final[old], np.inf)
    triphones = np.column_stack((before // size, split.ilabel, after % size % end))
    return replace(
        split, source=source, dest=dest, final=final, starts=starts, owner=net.owner[old]
    ), triphones


def tree_windows(tree: Tree, triphones: Array) -> Array:
    return triphones[:, 1 - tree.centre :][:, : tree.width]


class HmmExpander:
    """Replaces arcs by their phones' HMMs, as transition ids without self-loops."""

    def __init__(self, tree: Tree, transitions: Transitions) -> None:
        transitions.check_tree(tree)
        self._tree, self._transitions = tree, transitions
        topology = transitions.topology
        self._template_of = np.zeros(max(topology.phones) + 1, int)
        templates = [[(_OUTSIDE, _OUTSIDE, 0, 0, 0, 0.0)]]  # For the arcs that have no phone.
        for hmm, phones in topology.groups().items():
            self._template_of[phones] = len(templates)
            templates.append(_template(hmm))
        self._sizes = np.array([len(template) for template in templates])
        self._inner_states = np.array([1 + max(arc[1] for arc in template) for template in templates])
        table = np.array([arc for template in templates for arc in template])
        self._sources, self._dests, self._states, self._classes, self._choices = table[:, :-1].T.astype(int)
        self._entry_costs = table[:, -1]

    def expand(self, net: Network, windows: Array, cost_on_exit: bool = False) -> Network:
        """An arc whose window has no phone stays as it is. Others pass their word to the HMM's first arcs."""
        # The tree is asked once about each distinct window.
        keys = windows @ len(self._template_of) ** np.arange(self._tree.width)
        _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
        templates = self._template_of[windows[firsts, self._tree.centre]]
        sizes, inner = self._sizes[templates], self._inner_states[templates][kinds]
        steps = spans(offsets_of(self._sizes)[templates], sizes)
        ids = self._ids(np.repeat(windows[firsts], sizes, axis=0), steps)
        arcs = np.repeat(np.arange(len(kinds)), sizes[kinds])
        copies = spans(offsets_of(sizes)[kinds], sizes[kinds])
        steps, ids = steps[copies], ids[copies]
        source, dest = self._sources[steps], self._dests[steps]
        base = net.num_states + offsets_of(inner)[arcs]
        entering, leaving = source == _OUTSIDE, dest == _OUTSIDE
        return Network(
            np.where(entering, net.source[arcs], base + source),
            np.where(leaving, net.dest[arcs], base + dest),
            np.where(ids > 0, ids, net.ilabel[arcs]),
            np.where(entering, net.olabel[arcs], 0),
            np.where(leaving if cost_on_exit else entering, net.cost[arcs], 0) + self._entry_costs[steps],
            np.append(net.final, np.full(inner.sum(), np.inf)),
            net.starts,
            np.append(net.owner, np.repeat(net.owner[net.source], inner)),
        )

    def _ids(self, windows: Array, steps: Array) -> Array:
        """The transition id of each template arc in its window, or 0 where there is no phone."""
        ids, phones = np.zeros(len(steps), np.int32), windows[:, self._tree.centre]
        real = np.flatnonzero(phones)
        steps = steps[real]
        pdfs = self._tree.pdfs(windows[real], self._classes[steps])
        rows = self._transitions.rows_of(phones[real], self._states[steps], pdfs)
        ids[real] = self._transitions.first_ids[rows] + self._choices[steps]
        return ids


def _template(hmm: PhoneHmm) -> list[tuple[int, int, int, int, int, float]]:
    """An HMM's arcs but the self-loops: source, dest, HMM state, pdf class, which of its arcs, and cost."""
    moves = [
        (number, state.pdf_class, choice, target)
        for number, state in enumerate(hmm)
        for choice, (target, _) in enumerate(state.arcs)
        if target != number and state.pdf_class != NO_PDF
    ]
    targets = sorted({target for *_, target in moves} - {len(hmm) - 1})
    inner = {target: place for place, target in enumerate(targets)}
    entries = entry_probabilities(hmm)
    arcs = []
    for number, pdf_class, choice, target in moves:
        rest = inner.get(target, _OUTSIDE), number, pdf_class, choice
        if number in entries:
            arcs.append((_OUTSIDE, *rest, -math.log(entries[number])))
        if number in inner:
            arcs.append((inner[number], *rest, 0.0))
    return arcs


def add_self_loops(net: Network, transitions: Transitions, epsilons: bool = False) -> Network:
    """Follow each transition by its state's self-loop, at no cost: Kaldi's reordered form.

    A state is split by the self-loop that its incoming arcs call for. Each part gets a copy of the outgoing
    arcs or, if `epsilons` are allowed and that is smaller, an epsilon arc to a part that has no loop.
    """
    size = np.int64(transitions.num_ids + 1)
    arrivals = net.dest * size + transitions.self_loops[net.ilabel]
    parts = distinct(np.append(arrivals, net.starts * size))
    shares = np.zeros(net.num_states, bool)
    if epsilons:
        copies = np.bincount(parts // size, minlength=net.num_states)
        degrees = np.bincount(net.source, minlength=net.num_states)
        shares = copies * degrees > copies + degrees
        parts = distinct(np.append(parts, np.flatnonzero(shares) * size))
    old, loop = np.divmod(parts, size)
    defers = shares[old] & (loop > 0)
    looping, deferring, copying = np.flatnonzero(loop), np.flatnonzero(defers), np.flatnonzero(~defers)
    owners, arcs = join(old[copying], net.source, net.num_states)
    nothing = np.zeros(len(deferring) + len(looping), np.int32)
    dest = np.searchsorted(parts, np.append(arrivals[arcs], old[deferring] * size))
    return Network(
        np.concatenate((copying[owners], deferring, looping)),
        np.append(dest, looping),
        np.concatenate((net.ilabel[arcs], nothing[: len(deferring)], loop[looping])),
        np.append(net.olabel[arcs], nothing),
        np.append(net.cost[arcs], nothing),
        np.where(defers, np.inf, net.final[old]),
        np.searchsorted(parts, net.starts * size),
        net.owner[old],
    )
