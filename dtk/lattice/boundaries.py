"""Equivalent lattices with one phone, or one word or pause, on each arc.

A compact lattice's arcs begin and end anywhere, and a word's label may come before or after its frames. A node
of the result is therefore an input node together with the frames and words that were read on the way to it but
are not yet on an arc. Each path keeps its words, alignment and total costs, and none is added.
"""

from typing import Any

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.jit import kernel
from dtk.core.lattice import Lattice
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions
from dtk.lattice.layout import assembled, first_arcs, record
from dtk.lattice.prune import trim

# What a transition id begins: nothing, a piece with no word, one with a word, or one with any word that is due.
_INSIDE, _PAUSE, _WORD, _PHONE = range(4)
_MAX_ARCS = 2_000_000
_NODE = record("node time start frames word_start words next open", hashes="hash")
_ARC = record("source dest word start", "graph acoustic")
_STEP = record("arc last frames words", "graph acoustic")
_USED = record("nodes arcs frames words")


def split_phones(lattice: Lattice, transitions: Transitions) -> Lattice:
    """One phone on each arc. A word's label is on one of the phones near it."""
    return _split(lattice, _phone_starts(transitions) * np.int8(_PHONE))


def split_words(lattice: Lattice, transitions: Transitions, lang: Lang) -> Lattice:
    """One word, with its label, or one pause on each arc."""
    kinds = np.zeros(max(transitions.phones.max(), *lang.word_boundaries, 0) + 1, np.int8)
    for phone, place in lang.word_boundaries.items():
        kinds[phone] = {"begin": _WORD, "singleton": _WORD, "nonword": _PAUSE}.get(place, _INSIDE)
    if not kinds.any():
        raise DtkError("word times need position-dependent phones: the lang folder has no word_boundary.int")
    return _split(lattice, _phone_starts(transitions) * kinds[transitions.phones])


def _phone_starts(transitions: Transitions) -> Array:
    """Self-loops follow the transition that leaves their state, so a phone starts by leaving its first state."""
    return (transitions.hmm_states == 0) & ~transitions.is_self_loop


def _split(lattice: Lattice, kinds: Array) -> Lattice:
    lattice = trim(lattice)
    if not lattice.num_arcs:
        return lattice
    if lattice.transitions.min(initial=1) < 1 or lattice.transitions.max(initial=0) >= len(kinds):
        raise UnusableUtterance("the lattice has transition ids that the model lacks")
    links = first_arcs(lattice), lattice.dest, lattice.word, lattice.graph_cost, lattice.acoustic_cost
    frames = lattice.offsets, lattice.transitions, kinds, lattice.num_frames
    room = 2 * len(lattice.transitions) // 3 + 4 * lattice.num_arcs + 64
    while True:
        nodes, arcs, pool = _cut(*links, *frames, room)
        if len(nodes):
            break
        if room > _MAX_ARCS:
            raise UnusableUtterance(
                f"splitting the lattice needs over {_MAX_ARCS} arcs: determinize or prune it"
            )
        room = min(4 * room, _MAX_ARCS + 1)
    order = np.lexsort((-nodes["words"], nodes["node"], nodes["time"]))
    number = np.argsort(order)
    labels = arcs["word"], arcs["graph"], arcs["acoustic"]
    ends = number[arcs["source"]], number[arcs["dest"]]
    return assembled(nodes["time"][order], *ends, *labels, arcs["start"], pool)


@kernel
def _piece_length(frames: Array, words: int, kinds: Array, ended: bool) -> int:
    """The length of the first piece, or -1 if its end or its word is yet to come."""
    if not ended and len(frames) and kinds[frames[0]] == _WORD and not words:
        return -1
    for length in range(1, len(frames)):
        if kinds[frames[length]]:
            return length
    return len(frames) if ended else -1


@kernel
def _hash(values: Array, start: int) -> int:
    """A sum over the values and their places, from which a prefix's hash can be subtracted."""
    total = 0
    for k in range(len(values)):
        mixed = (((start + k) << 32) + values[k]) * 0x2545F4914F6CDD1D
        total += (mixed ^ (mixed >> 31)) * (mixed | 1)
    return total


@kernel
def _emit(
    source: int,
    reached: int,
    ended: bool,
    step: Any,
    frames: Array,
    words: Array,
    kinds: Array,
    nodes: Array,
    arcs: Array,
    slots: Array,
    used: Any,
) -> None:
    """Put each complete piece on an arc. The frames and words are the last ones in their pools."""
    time, graph, acoustic = nodes[source].time, step.graph, step.acoustic
    frames_hash, words_hash = _hash(frames, time), _hash(words, -len(words))
    length = _piece_length(frames, len(words), kinds, ended)
    while length >= 0 and used.arcs < len(arcs):
        arc = arcs[used.arcs]
        used.arcs += 1
        arc.source, arc.word, arc.start = source, 0, used.frames - len(frames)
        arc.graph, arc.acoustic = graph, acoustic
        if len(words) and (length == 0 or kinds[frames[0]] != _PAUSE):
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
        length = _piece_length(frames, len(words), kinds, ended) if len(frames) + len(words) else -1
        node.open, graph, acoustic = length < 0, 0.0, 0.0


@kernel
def _append(target: Array, size: int, values: Array) -> int:
    for k in range(len(values)):
        target[size + k] = values[k]
    return size + len(values)


@kernel
def _cut(
    first: Array,
    dest: Array,
    word: Array,
    graph: Array,
    acoustic: Array,
    offsets: Array,
    transitions: Array,
    kinds: Array,
    duration: int,
    room: int,
) -> tuple[Array, Array, Array]:
    """The nodes, the arcs and a pool of their frames, or no nodes if `room` arcs are too few.

    From each open node, every path is followed until it completes a piece.
    """
    end, used = len(first) - 2, np.zeros(1, _USED)[0]
    nodes, arcs, slots = np.empty(room + 1, _NODE), np.empty(room, _ARC), np.zeros(room // 4, np.int32)
    pool, word_pool = np.empty(16 * room, np.int32), np.empty(4 * room, np.int32)
    frames, words, steps = np.empty(duration, np.int32), np.empty(end, np.int32), np.empty(end + 1, _STEP)
    nodes[0] = np.zeros(1, _NODE)[0]
    nodes[0].open = used.nodes = 1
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
            if _piece_length(read, step.words, kinds, reached == end) < 0:
                depth += 1
                continue
            if used.frames + step.frames > len(pool) or used.words + step.words > len(word_pool):
                return nodes[:0], arcs, pool
            used.frames, used.words = _append(pool, used.frames, read), _append(word_pool, used.words, labels)
            _emit(number, reached, reached == end, step, read, labels, kinds, nodes, arcs, slots, used)
            if used.arcs == room:
                return nodes[:0], arcs, pool
        number += 1
    return nodes[: used.nodes], arcs[: used.arcs], pool
