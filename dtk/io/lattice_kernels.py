"""Converts between lattices and the body of a vector FST, seen as 32-bit words.

state             weight, number of arcs (two words), the arcs
arc               input label, output label, weight, destination
compact weight    graph cost, acoustic cost, number of transition ids, the ids
plain weight      graph cost, acoustic cost; the arc's input label is its transition id, or 0
"""

from typing import Any

import numpy as np

from dtk.core.arrays import Array
from dtk.core.jit import inner_kernel, kernel

# The columns of an arc table. WEIGHT and STRING are positions in the body.
SOURCE, DEST, WORD, WEIGHT, STRING, LENGTH = range(6)
FINE, BAD_INDEX, BAD_COST, CYCLIC, BAD_TIMES = range(5)
_EXPONENT = 0x7F800000  # All set in infinities and NaNs. On its own, it is plus infinity.


@inner_kernel
def _count_at(data: Array, word: int) -> int:
    """An unsigned word, from bytes that need not be aligned."""
    value = 0
    for byte in range(4):
        value += int(data[4 * word + byte]) << (8 * byte)
    return value


@kernel
def measure_body(data: Array, num_states: int, compact: bool) -> tuple[int, int]:
    """The body's words and arcs. If the bytes end first, the words are a lower bound beyond them."""
    size, position, num_arcs = len(data) // 4, 0, 0
    for _ in range(num_states):
        if compact:
            if position + 3 > size:
                return position + 3, 0
            position += 1 + _count_at(data, position + 2)
        position += 4
        if position > size:
            return position, 0
        count = _count_at(data, position - 2)
        num_arcs += count
        if not compact:
            position += 5 * count
            continue
        for _ in range(count):
            if position + 6 > size:
                return position + 6, 0
            position += 6 + _count_at(data, position + 4)
    return position, num_arcs


@kernel
def _list_arcs(body: Array, num_states: int, compact: bool, arcs: Array, firsts: Array) -> int:
    """Fill in the arc table of a measured body, and where each state's arcs start. Arcs of infinite cost are
    left out, and final weights become arcs into an extra state."""
    position = count = 0
    for state in range(num_states):
        firsts[state] = count
        final = position
        position += 5 + body[position + 2] if compact else 4
        num_arcs = body[position - 2]
        for arc in range(num_arcs + 1):
            weight = position + 2 if arc < num_arcs else final
            string, length = weight + 3, 0
            if compact:
                length = body[weight + 2]
            dest, word = num_states, 0
            if arc < num_arcs:
                if not compact:
                    string, length = position, 1 if body[position] else 0
                word = body[position + 1]
                position += 6 + length if compact else 5
                dest = body[position - 1]
                if word < 0 or not 0 <= dest < num_states:
                    return BAD_INDEX
            if body[weight] == _EXPONENT or body[weight + 1] == _EXPONENT:
                continue
            if body[weight] & _EXPONENT == _EXPONENT or body[weight + 1] & _EXPONENT == _EXPONENT:
                return BAD_COST
            row = arcs[count]
            row[SOURCE], row[DEST], row[WORD] = state, dest, word
            row[WEIGHT], row[STRING], row[LENGTH] = weight, string, length
            count += 1
    firsts[num_states] = firsts[num_states + 1] = count
    return FINE


@kernel
def _sort_states(arcs: Array, firsts: Array, order: Array, waiting: Array) -> int:
    """Put the states in topological order, which is their own order if possible. `waiting` is zeros."""
    for arc in range(firsts[-1]):
        waiting[arcs[arc, DEST]] += 1
    done = queued = 0
    for candidate in range(len(order)):
        if waiting[candidate] == 0:
            order[queued] = candidate
            queued += 1
        while done < queued:
            state = order[done]
            done += 1
            for arc in range(firsts[state], firsts[state + 1]):
                dest = arcs[arc, DEST]
                waiting[dest] -= 1
                if waiting[dest] == 0 and dest < candidate:
                    order[queued] = dest
                    queued += 1
    return FINE if done == len(order) else CYCLIC


@kernel
def _trim(
    arcs: Array, firsts: Array, order: Array, start: int, nodes: Array, times: Array, kept: Array
) -> Any:
    """Number the states that lie on a complete path, and give them times. `nodes` and `times` start as -1.

    Returns a status and the numbers of nodes and arcs. `kept` receives those arcs, renumbered and in order.
    """
    for index in range(len(order) - 1, -1, -1):
        state = order[index]
        for arc in range(firsts[state], firsts[state + 1]):
            if arcs[arc, DEST] == len(order) - 1 or nodes[arcs[arc, DEST]] == 0:
                nodes[state] = 0  # It can reach the end.
    nodes[-1] = times[start] = 0
    num_nodes = num_arcs = 0
    for state in order:
        if nodes[state] < 0 or times[state] < 0:
            times[state] = -1
            continue
        for arc in range(firsts[state], firsts[state + 1]):
            dest, time = arcs[arc, DEST], times[state] + arcs[arc, LENGTH]
            if nodes[dest] < 0:
                continue
            if times[dest] >= 0 and times[dest] != time:
                return BAD_TIMES, 0, 0
            times[dest] = time
            for column in range(6):
                kept[column, num_arcs] = arcs[arc, column]
            num_arcs += 1
        nodes[state] = num_nodes
        order[num_nodes] = times[state]  # The loop has passed this place, so it can hold the node's time.
        num_nodes += 1
    for arc in range(num_arcs):
        kept[SOURCE, arc], kept[DEST, arc] = nodes[kept[SOURCE, arc]], nodes[kept[DEST, arc]]
    return FINE, num_nodes, num_arcs


@kernel
def read_body(body: Array, start: int, num_states: int, num_arcs: int, compact: bool) -> Any:
    """A status, and the fields of the Lattice that the complete paths form."""
    arcs, firsts = np.empty((num_arcs + num_states, 6), np.int32), np.empty(num_states + 2, np.int32)
    order, kept = np.empty(num_states + 1, np.int32), np.empty((6, len(arcs)), np.int32)
    nodes, times = np.full(len(order), -1, np.int32), np.full(len(order), -1, np.int32)
    status, num_nodes, num_arcs = _list_arcs(body, num_states, compact, arcs, firsts), 0, 0
    status = status or _sort_states(arcs, firsts, order, np.zeros(len(order), np.int32))
    if not status:
        status, num_nodes, num_arcs = _trim(arcs, firsts, order, start, nodes, times, kept)
    if num_arcs > 1 and kept[DEST, : num_arcs - 1].max() < num_nodes - 1:
        # The extra node is not needed after a single final state whose weight is empty.
        weight = kept[WEIGHT, num_arcs - 1]
        if not (kept[LENGTH, num_arcs - 1] or body[weight] or body[weight + 1]):
            num_nodes, num_arcs = num_nodes - 1, num_arcs - 1
    offsets, costs, reals = np.zeros(num_arcs + 1, np.int32), np.empty((2, num_arcs)), body.view(np.float32)
    for arc in range(num_arcs):
        costs[0, arc], costs[1, arc] = reals[kept[WEIGHT, arc]], reals[kept[WEIGHT, arc] + 1]
        offsets[arc + 1] = offsets[arc] + kept[LENGTH, arc]
    transitions = np.empty(offsets[-1], np.int32)
    for arc in range(num_arcs):
        for index in range(kept[LENGTH, arc]):
            transitions[offsets[arc] + index] = transition = body[kept[STRING, arc] + index]
            status = status if transition > 0 else BAD_INDEX
    source, dest, word = kept[SOURCE, :num_arcs], kept[DEST, :num_arcs], kept[WORD, :num_arcs]
    return status, (order[:num_nodes], source, dest, word, costs[0], costs[1], offsets, transitions)


@inner_kernel
def _put_weight(
    body: Array, position: int, arc: int, costs: Array, offsets: Array, transitions: Array
) -> int:
    length = offsets[arc + 1] - offsets[arc]
    body[position], body[position + 1], body[position + 2] = costs[0, arc], costs[1, arc], length
    for index in range(length):
        body[position + 3 + index] = transitions[offsets[arc] + index]
    return position + 3 + length


@kernel
def fill_body(
    body: Array, last: int, source: Array, dest: Array, word: Array, costs: Array, offsets: Array, ids: Array
) -> tuple[int, int]:
    """Write compact states into zeros, and return the numbers of words and states.

    One wordless arc into the last node becomes each state's final weight. That node may then be left out.
    """
    position = end = 0
    last_is_needed = False
    for state in range(last):
        first, final = end, -1
        while end < len(source) and source[end] == state:
            if dest[end] == last and word[end] == 0:
                final = end
            end += 1
        if final >= 0:
            position = _put_weight(body, position, final, costs, offsets, ids)
        else:
            body[position] = body[position + 1] = _EXPONENT
            position += 3
        body[position] = end - first - (1 if final >= 0 else 0)
        position += 2
        for arc in range(first, end):
            if arc != final:
                body[position] = body[position + 1] = word[arc]
                position = _put_weight(body, position + 2, arc, costs, offsets, ids) + 1
                body[position - 1] = dest[arc]
                last_is_needed |= dest[arc] == last
    return (position + 5, last + 1) if last_is_needed else (position, last)
