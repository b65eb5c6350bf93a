"""The kernel that cuts a lattice into phones or words.

A compact lattice's arcs begin and end anywhere, and a word's label may come before or after its frames. So a
node of the result is an input node together with the frames and words that were read on the way to it but are
not yet on an arc. Each path keeps its words, alignment and total costs, and none is added.
"""

from typing import Any

import numpy as np

from dtk.core.arrays import Array
from dtk.core.jit import inner_kernel, kernel
from dtk.lattice.layout import record

# What a phone begins: nothing, a piece with no word, one with a word, or one with any word that is due.
INSIDE, PAUSE, WORD, PHONE = range(4)
ID = record("begins row loops final")
_NODE = record("node time start frames word_start words next open", hashes="hash")
_ARC = record("source dest word start", "graph acoustic")
_STEP = record("arc last frames words", "graph acoustic")
USED = record("nodes arcs frames words")


@inner_kernel
def _piece_length(frames: Array, words: int, ids: Array, ended: bool) -> int:
    """The length of the first piece, or -1 if its end or its word is yet to come."""
    if not ended and len(frames) and ids[frames[0]].begins == WORD and not words:
        return -1
    phone_is_over = False
    for length in range(len(frames)):
        this = ids[frames[length]]
        # In Kaldi's usual order, the last state's self-loops come after the transition that leaves the phone.
        if phone_is_over and not (this.loops and this.row == ids[frames[length - 1]].row):
            if this.begins:
                return length
            phone_is_over = False
        phone_is_over |= this.final != 0
    return len(frames) if ended else -1


@inner_kernel
def _hash(values: Array, start: int) -> int:
    """A sum over the values and their places, from which a prefix's hash can be subtracted."""
    total = 0
    for k in range(len(values)):
        mixed = (((start + k) << 32) + values[k]) * 0x2545F4914F6CDD1D
        total += (mixed ^ (mixed >> 31)) * (mixed | 1)
    return total


@inner_kernel
def _emit(
    source: int,
    reached: int,
    ended: bool,
    step: Any,
    frames: Array,
    words: Array,
    ids: Array,
    nodes: Array,
    arcs: Array,
    slots: Array,
    used: Any,
) -> None:
    """Put each complete piece on an arc. The frames and words are the last ones in their pools."""
    time, graph, acoustic = nodes[source].time, step.graph, step.acoustic
    frames_hash, words_hash = _hash(frames, time), _hash(words, -len(words))
    length = _piece_length(frames, len(words), ids, ended)
    while length >= 0 and used.arcs < len(arcs):
        arc = arcs[used.arcs]
        used.arcs += 1
        arc.source, arc.word, arc.start = source, 0, used.frames - len(frames)
        arc.graph, arc.acoustic = graph, acoustic
        if len(words) and (length == 0 or ids[frames[0]].begins != PAUSE):
            words_hash -= _hash(words[:1], -len(words))
            arc.word, words = words[0], words[1:]
        frames_hash -= _hash(frames[:length], time)
        frames, time = frames[length:], time + length
        hashed = frames_hash + words_hash
        slot = (hashed + reached) % len(slots)
        arc.dest = slots[slot]
        while arc.dest:
            if nodes[arc.dest].hash == hashed and nodes[arc.dest].node == reached:
                return
            arc.dest = nodes[arc.dest].next
        node = nodes[used.nodes]
        node.node, node.time, node.hash, node.next = reached, time, hashed, slots[slot]
        node.start, node.frames = used.frames - len(frames), len(frames)
        node.word_start, node.words = used.words - len(words), len(words)
        source = arc.dest = slots[slot] = used.nodes
        used.nodes += 1
        length = _piece_length(frames, len(words), ids, ended) if len(frames) + len(words) else -1
        node.open, graph, acoustic = length < 0, 0.0, 0.0


@inner_kernel
def _append(target: Array, size: int, values: Array) -> int:
    for k in range(len(values)):
        target[size + k] = values[k]
    return size + len(values)


@kernel
def cut_pieces(
    first: Array,
    dest: Array,
    word: Array,
    graph: Array,
    acoustic: Array,
    offsets: Array,
    transitions: Array,
    ids: Array,
    duration: int,
    room: int,
    counters: Array,  # numba would free a local array while its record was in use
) -> tuple[Array, Array, Array]:
    """The nodes, the arcs and a pool of their frames, or no nodes if `room` arcs are too few.

    From each open node, every path is followed until it completes a piece.
    """
    end, used = len(first) - 2, counters[0]
    nodes, arcs, slots = np.empty(room + 1, _NODE), np.empty(room, _ARC), np.zeros(room // 4, np.int32)
    pool, word_pool = np.empty(16 * room, np.int32), np.empty(4 * room, np.int32)
    frames, words, steps = np.empty(duration, np.int32), np.empty(end, np.int32), np.empty(end + 1, _STEP)
    node = nodes[0]
    node.node = node.time = node.start = node.frames = node.word_start = node.words = 0
    node.open = used.nodes = 1
    number = 0
    while number < used.nodes:
        node, step = nodes[number], steps[0]
        depth = 0 if node.open else -1
        if node.open:
            step.arc, step.last, step.graph, step.acoustic = first[node.node], first[node.node + 1], 0.0, 0.0
            step.frames = _append(frames, 0, pool[node.start : node.start + node.frames])
            step.words = _append(words, 0, word_pool[node.word_start : node.word_start + node.words])
        while depth >= 0:
            before, arc = steps[depth], steps[depth].arc
            if arc == before.last:
                depth -= 1
                continue
            before.arc += 1
            step, reached = steps[depth + 1], dest[arc]
            step.arc, step.last = first[reached], first[reached + 1]
            step.graph, step.acoustic = before.graph + graph[arc], before.acoustic + acoustic[arc]
            step.frames = _append(frames, before.frames, transitions[offsets[arc] : offsets[arc + 1]])
            words[before.words], step.words = word[arc], before.words + (word[arc] != 0)
            read, labels = frames[: step.frames], words[: step.words]
            if _piece_length(read, step.words, ids, reached == end) < 0:
                depth += 1
                continue
            if used.frames + step.frames > len(pool) or used.words + step.words > len(word_pool):
                return nodes[:0], arcs, pool
            used.frames, used.words = _append(pool, used.frames, read), _append(word_pool, used.words, labels)
            _emit(number, reached, reached == end, step, read, labels, ids, nodes, arcs, slots, used)
            if used.arcs == room:
                return nodes[:0], arcs, pool
        number += 1
    return nodes[: used.nodes], arcs[: used.arcs], pool
