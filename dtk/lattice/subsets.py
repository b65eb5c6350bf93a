"""The subset construction behind `determinize`.

A state is a set of elements: input nodes, each with the best path to it for the words read so far. The paths
form a tree of traces. What they share, up to the state's root, is already on the output's arcs, and two
states are one if the remainders have the same transition ids and relative costs.

Reading a word leads to an entry state, whose single arc leads to its closure under wordless arcs, so that no
closure is computed twice. States are expanded in the order of their earliest nodes, which is topological: the
cost of reaching a state is exact by the time that its words are pruned.
"""

from typing import Any

import numpy as np

from dtk.core.arrays import Array
from dtk.core.jit import inner_kernel, kernel
from dtk.lattice.layout import record

# `label` numbers the lattice's words from 1; `onward` is the best cost to the end, this arc's included.
INPUT_ARC = record("dest label start length", "graph acoustic onward", "hash")
OUTPUT_ARC = record("source dest label start", "graph acoustic")
TRACE = record("parent arc mark")
# Costs and hash count from the state's root. The path is `trace`, then `arc` unless that is -1.
ELEMENT = record("node trace arc queued", "graph acoustic", "hash")
STATE = record("first count root time rank next_in_rank next_in_slot arc", "forward", "hash")
GROUP = record("last next", "cost")  # Group 0 heads the list of those in use.
LINK = record("element arc previous")
USED = record("states elements traces arcs frames queued visits")
RESOLUTION = 1024.0  # Costs are compared to the nearest 1 / RESOLUTION, as in Kaldi.


@inner_kernel
def _offer(
    best: Array, queue: Array, used: Any, before: Any, arcs: Array, arc: int, acoustic_scale: float
) -> None:
    """Extend a path by an arc, and keep it if it is the best yet to that node. The queue stays sorted."""
    step = arcs[arc]
    graph, acoustic = before.graph + step.graph, before.acoustic + step.acoustic
    after = best[step.dest]
    if not after.queued:
        _enqueue(queue, used, step.dest)
    elif graph + acoustic_scale * acoustic >= after.graph + acoustic_scale * after.acoustic:
        return
    after.node, after.trace, after.arc, after.queued = step.dest, before.trace, arc, 1
    after.graph, after.acoustic, after.hash = graph, acoustic, before.hash + step.hash


@inner_kernel
def _enqueue(queue: Array, used: Any, node: int) -> None:
    place = used.queued
    while place > 0 and queue[place - 1] > node:
        queue[place] = queue[place - 1]
        place -= 1
    queue[place] = node
    used.queued += 1


@inner_kernel
def _settle(
    first: Array,
    arcs: Array,
    acoustic_scale: float,
    closing: bool,
    best: Array,
    queue: Array,
    traces: Array,
    elements: Array,
    used: Any,
) -> int:
    """Make elements of the queue and count them. Closing keeps just the nodes from which a word leaves."""
    count = place = 0
    while place < used.queued:
        path = best[queue[place]]
        place += 1
        path.queued = 0
        if path.arc >= 0:
            trace = traces[used.traces]
            trace.parent, trace.arc, trace.mark = path.trace, path.arc, 0
            path.trace, path.arc = used.traces, -1
            used.traces += 1
        kept = not closing or path.node == len(best) - 1
        if closing:
            for arc in range(first[path.node], first[path.node + 1]):
                if arcs[arc].label:
                    kept = True
                else:
                    _offer(best, queue, used, path, arcs, arc, acoustic_scale)
        if kept:
            elements[used.elements + count] = path
            count += 1
    used.visits += place
    used.queued = 0
    return count


@inner_kernel
def _common_ancestor(subset: Array, traces: Array, mark: int) -> int:
    root = subset[0].trace
    traces[root].mark = mark
    for element in subset:
        trace = element.trace
        while traces[trace].mark != mark:
            if trace > root:
                traces[trace].mark = mark
                trace = traces[trace].parent
            else:
                root = traces[root].parent
                traces[root].mark = mark
    return root


@inner_kernel
def _move_root(
    subset: Array, root: int, old_root: int, traces: Array, arcs: Array, transitions: Array, output: Array
) -> int:
    """Move the path between the roots from the elements to `output`, backwards; return its frames."""
    graph, acoustic, hashed, frames = 0.0, 0.0, 0, 0
    while root != old_root:
        arc = arcs[traces[root].arc]
        graph, acoustic, hashed = graph + arc.graph, acoustic + arc.acoustic, hashed + arc.hash
        for k in range(arc.length):
            output[frames + k] = transitions[arc.start + arc.length - 1 - k]
        frames += arc.length
        root = traces[root].parent
    for element in subset:
        element.graph -= graph
        element.acoustic -= acoustic
        element.hash -= hashed
    return frames


@inner_kernel
def _subset_hash(subset: Array, rank: int) -> int:
    hashed: Any = rank
    for element in subset:
        graph = np.int64((element.graph - subset[0].graph) * RESOLUTION + 2.0**40 + 0.5)
        acoustic = np.int64((element.acoustic - subset[0].acoustic) * RESOLUTION + 2.0**40 + 0.5)
        for value in (np.int64(element.node), element.hash, graph, acoustic):
            hashed = (hashed ^ value) * 0x2545F4914F6CDD1D
            hashed ^= (hashed >> 32) & 0xFFFFFFFF
    return hashed


@inner_kernel
def _group_by_label(
    subset: Array, first: Array, arcs: Array, acoustic_scale: float, groups: Array, links: Array
) -> float:
    """Chain the word arcs that leave a subset, by label; return the best cost of going on to the end."""
    least, count = np.inf, 0
    for index in range(len(subset)):
        element = subset[index]
        for arc in range(first[element.node], first[element.node + 1]):
            if arcs[arc].label:
                group, link = groups[arcs[arc].label], links[count]
                cost = element.graph + acoustic_scale * element.acoustic + arcs[arc].onward
                if group.last < 0:
                    group.cost, group.next = cost, groups[0].next
                    groups[0].next = arcs[arc].label
                link.element, link.arc, link.previous = index, arc, group.last
                group.last, group.cost, least = count, min(group.cost, cost), min(least, cost)
                count += 1
    return least


@kernel
def build_subsets(
    first: Array,
    arcs: Array,
    transitions: Array,
    labels: int,
    acoustic_scale: float,
    cutoff: float,
    room: int,
    counters: Array,  # one USED; numba would free a local array while its record was in use
) -> tuple[Array, Array, Array]:
    """The states, the arcs and their transition ids (reversed), or no states if `room` traces are too few.

    The input has no dead ends, and only word arcs enter its last node. A state's rank is odd if it is closed.
    """
    nodes = len(first) - 1
    traces, elements, frames = np.empty(room, TRACE), np.empty(room // 2, ELEMENT), np.empty(room, np.int32)
    states, output = np.empty(room // 8, STATE), np.empty(room // 4, OUTPUT_ARC)
    best, queue, used = np.zeros(nodes, ELEMENT), np.empty(nodes, np.int32), counters[0]
    groups, links = np.zeros(labels + 1, GROUP), np.empty(len(arcs), LINK)
    slots, ranks = np.zeros(room // 64, np.int32), np.zeros(2 * nodes, np.int32)  # lists that end at state 0
    for group in groups:
        group.last = -1
    elements[0] = best[0]
    start = states[0]
    start.first, start.root, start.time, start.rank, start.forward = 0, 0, 0, 0, 0.0
    start.count = used.states = used.elements = used.traces = 1
    traces[0].mark, elements[0].arc = 0, -1
    for rank in range(2 * nodes - 1):
        number = ranks[rank]
        while number or rank == 0:
            state, closing = states[number], rank % 2 == 0
            subset = elements[state.first : state.first + state.count]
            state.arc, label, limit = used.arcs, 0, 0.0
            if not closing:
                groups[0].next = 0
                least = _group_by_label(subset, first, arcs, acoustic_scale, groups, links)
                label, limit = groups[0].next, max(cutoff - state.forward, least)
            while True:
                full = used.traces + nodes > room or used.elements + nodes > len(elements)
                full |= used.states == len(states) or used.arcs == len(output)
                if full or used.frames + len(transitions) > room or used.visits > 16 * room:
                    return states[:0], output[:0], frames[:0]
                if closing:
                    for element in subset:
                        best[element.node] = element
                        best[element.node].queued = 1
                        _enqueue(queue, used, element.node)
                else:
                    link = groups[label].last if groups[label].cost <= limit else -1
                    while link >= 0:
                        before = subset[links[link].element]
                        _offer(best, queue, used, before, arcs, links[link].arc, acoustic_scale)
                        link = links[link].previous
                    groups[label].last = -1
                if used.queued:
                    old_traces = used.traces
                    count = _settle(first, arcs, acoustic_scale, closing, best, queue, traces, elements, used)
                    new, arc = elements[used.elements : used.elements + count], output[used.arcs]
                    used.arcs += 1
                    arc.source, arc.label, arc.start = number, label, used.frames
                    arc.graph, arc.acoustic = new[0].graph, new[0].acoustic
                    root = _common_ancestor(new, traces, used.arcs) if number else 0
                    length = _move_root(
                        new, root, state.root, traces, arcs, transitions, frames[used.frames :]
                    )
                    used.frames += length
                    if _intern(new, root, state.time + length, closing, arc, states, slots, ranks, used):
                        used.traces = old_traces
                    after = states[arc.dest]
                    arc.graph -= elements[after.first].graph
                    arc.acoustic -= elements[after.first].acoustic
                    after.forward = min(
                        after.forward, state.forward + arc.graph + acoustic_scale * arc.acoustic
                    )
                label = 0 if closing else groups[label].next
                if not label:
                    break
            if rank == 0:
                break
            number = state.next_in_rank
    return states[: used.states], output[: used.arcs], frames[: used.frames]


@inner_kernel
def _intern(
    subset: Array,
    root: int,
    time: int,
    closed: bool,
    arc: Any,
    states: Array,
    slots: Array,
    ranks: Array,
    used: Any,
) -> bool:
    """Point the arc at this subset's state, which is added unless it exists; say whether it did exist."""
    rank = 2 * subset[0].node + closed
    hashed = _subset_hash(subset, rank)
    slot = hashed % len(slots)
    arc.dest = slots[slot]
    while arc.dest:
        if states[arc.dest].hash == hashed and states[arc.dest].time == time:
            return True
        arc.dest = states[arc.dest].next_in_slot
    state = states[used.states]
    state.first, state.count, state.root, state.time = used.elements, len(subset), root, time
    state.rank, state.hash, state.forward = rank, hashed, np.inf
    state.next_in_slot, state.next_in_rank = slots[slot], ranks[rank]
    arc.dest = slots[slot] = ranks[rank] = used.states
    used.states += 1
    used.elements += len(subset)
    return False
