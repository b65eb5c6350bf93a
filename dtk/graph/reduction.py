"""Ways to make one graph smaller, or easier to prune, that keep the weight of every label sequence."""

from dataclasses import replace

import numpy as np

from dtk.core.arrays import Array
from dtk.graph.network import Network, distinct

_PUSH_ROUNDS = 200
_PUSH_TOLERANCE = 1e-3


def remove_local_epsilons(net: Network) -> Network:
    """Remove the epsilon-input arcs that are a state's only way in or only way out. No arc is copied."""
    while True:
        smaller = _skip_lone_epsilons(_skip_lone_epsilons(net, backwards=False), backwards=True)
        if len(smaller.dest) == len(net.dest):
            return net.compacted()
        net = smaller


def _skip_lone_epsilons(net: Network, backwards: bool) -> Network:
    """Bypass the states whose only way out (or in, if `backwards`) is an epsilon arc."""
    near, far = (net.dest, net.source) if backwards else (net.source, net.dest)
    removable = (np.bincount(near, minlength=net.num_states) == 1) & np.isinf(net.final)
    removable[net.starts] = False
    # An arc has room for one word.
    meets_word = np.bincount(far[net.olabel > 0], minlength=net.num_states) > 0
    lone = np.flatnonzero((net.ilabel == 0) & removable[near] & ~(meets_word[near] & (net.olabel > 0)))
    lone = lone[~np.isin(far[lone], near[lone])]  # Of a chain, one arc at a time.
    skipped = np.full(net.num_states, -1)
    skipped[near[lone]] = lone
    moved = np.flatnonzero(skipped[far] >= 0)
    through = skipped[far[moved]]
    far, olabel, cost = far.copy(), net.olabel.copy(), net.cost.copy()
    far[moved] = far[through]
    olabel[moved] += olabel[through]
    cost[moved] += cost[through]
    net = replace(net, source=far) if backwards else replace(net, dest=far)
    return replace(net, olabel=olabel, cost=cost).with_arcs(np.delete(np.arange(len(far)), lone))


def spread_weights(net: Network) -> Network:
    """Push weights until the probabilities that leave each state have the same sum (Kaldi's fstpushspecial).

    The potentials are the leading eigenvector of the graph with its ends joined to its start.
    """
    weights, finals, start = np.exp(-net.cost), np.exp(-net.final), net.starts[0]
    potentials = np.ones(net.num_states)
    for _ in range(_PUSH_ROUNDS):
        sums = np.bincount(net.source, weights * potentials[net.dest], net.num_states) + finals
        ratios = sums / potentials
        if ratios.max() <= ratios.min() * (1 + _PUSH_TOLERANCE):
            break
        potentials = sums + 0.1 * potentials  # Damped, as a periodic graph would never settle.
        potentials = np.maximum(potentials / potentials[start], 1e-30)
    logs = np.log(potentials)
    return replace(net, cost=net.cost + logs[net.source] - logs[net.dest], final=net.final + logs)


def merge_states(net: Network, by_past: bool = False, step: float = 1e-6) -> Network:
    """Merge the states that have the same future, or the same past. Costs are compared in whole steps."""
    near, far = (net.dest, net.source) if by_past else (net.source, net.dest)
    ends = np.isin(np.arange(net.num_states), net.starts) if by_past else np.minimum(net.final, 1e9)
    labels = _scrambled(_scrambled(net.ilabel) + net.olabel.astype(np.uint64))
    arc_codes = _scrambled(labels + _rounded(net.cost / step))
    # Each round, a state's hash takes in its neighbours', until no further states are told apart.
    codes, previous = _scrambled(_rounded(ends / step)), 0
    while (count := len(distinct(codes))) > previous:
        previous = count
        np.add.at(codes, near, _scrambled(arc_codes + codes[far]))
        codes = _scrambled(codes)
    _, kept, classes = np.unique(codes, return_index=True, return_inverse=True)
    into = kept[classes]
    final = _total_costs(classes, net.final)[classes] if by_past else net.final
    net = net.with_arcs(into[near] == near)
    merged = replace(net, source=into[net.source], dest=into[net.dest], final=final, starts=into[net.starts])
    return merged.with_states(np.sort(kept))


def smallest_acceptor(net: Network) -> Network:
    """Merge states by past and by future in turn, adding probabilities. Both orders are tried."""

    def merged(net: Network, by_past: bool) -> Network:
        sizes = [0, 0]
        while net.num_states != sizes[-2]:
            sizes.append(net.num_states)
            net, by_past = _add_parallel_arcs(merge_states(net, by_past)), not by_past
        return net

    return min(merged(net, True), merged(net, False), key=lambda each: len(each.dest))


def _add_parallel_arcs(net: Network) -> Network:
    keys = (net.source * np.int64(net.num_states) + net.dest) * (net.ilabel.max() + 1) + net.ilabel
    _, firsts, parallel = np.unique(keys, return_index=True, return_inverse=True)
    return replace(net.with_arcs(firsts), cost=_total_costs(parallel, net.cost))


def _total_costs(groups: Array, costs: Array) -> Array:
    with np.errstate(divide="ignore"):
        return 0 - np.log(np.bincount(groups, np.exp(-costs)))


def _rounded(costs: Array) -> Array:
    return np.round(costs).astype(np.int64).astype(np.uint64)


def _scrambled(values: Array) -> Array:
    """A 64-bit hash of each value."""
    values = values.astype(np.uint64)
    values += np.uint64(0x9E3779B97F4A7C15)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        values ^= values >> np.uint64(30)
        values *= np.uint64(multiplier)
    return values ^ (values >> np.uint64(31))
