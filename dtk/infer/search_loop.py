"""Runs the search's two passes over any number of utterances, in one call and in bounded memory."""

from typing import Any, NamedTuple

import numpy as np

from dtk.core.arrays import Array
from dtk.core.jit import inner_kernel, kernel
from dtk.infer.token_passing import INF, Pruning, ScoreCache, Tokens, advance
from dtk.infer.traceback import lattice_arrays, trace_back

FINISHED, UNFINISHED, NO_PATH, TOO_LARGE = range(4)


class Memory(NamedTuple):
    state: Array  # with `cost`, the room for tokens; when it is full, those that no path needs are dropped
    cost: Array
    nodes: Array  # with `links`, the room for a lattice; when it is full, the lattice beam is narrowed
    links: Array


@kernel
def search_loop(
    tasks: Array,
    leaving: tuple[Array, Array],
    entering: tuple[Array, Array],
    depth: Array,
    labels: tuple[Array, Array, Array],
    final: Array,
    cache: ScoreCache,
    base: Array,
    memory: Memory,
    pruning: Pruning,
    allow_partial: bool,
    lattice_beams: Array,
) -> tuple[Array, list[Any]]:
    """Each task's outcome, and the fields of the lattices that were found.

    A task is a start state, a first frame and a number of frames. Its lattice beam is narrowed in place.
    """
    size, nodes, links = len(final), memory.nodes, memory.links
    room = max(len(leaving[1]), 2 * size) + 4
    by_state = np.empty(size, np.float32), np.empty(size + 1, np.uint32), np.zeros(size, np.bool_)
    by_arc = np.empty(room, np.uint32), np.empty(room, np.float32), np.empty(room, np.uint32)
    places = np.empty((2, size), np.int32), np.empty((2, size), np.int32)
    for state in range(size):
        by_state[0][state] = INF
    outcomes, lattices = np.zeros(len(tasks), np.int64), []
    for task in range(len(tasks)):
        start, first, frames = tasks[task, 0], tasks[task, 1], tasks[task, 2]
        shift, cutoff = np.empty(frames + 1, np.float32), np.empty(frames + 1, np.float32)
        tokens = Tokens(memory.state, memory.cost, np.zeros(frames + 2, np.int64), shift, cutoff, first)
        last, outcome = np.int64(-1), FINISHED
        while last < frames and outcome < NO_PATH:
            last = advance(leaving, start, cache, tokens, last + 1, pruning, by_state, by_arc) - 1
            ending, ends = np.zeros(tokens.starts[last + 1] - tokens.starts[last], np.float32), final
            if last == frames and not _end_at(ends, tokens, ending):
                ends = np.zeros(size, np.float32)
                outcome = UNFINISHED if allow_partial and _end_at(ends, tokens, ending) else NO_PATH
            num_nodes = num_links = 0
            while outcome < NO_PATH and not num_nodes:
                beam, scale = lattice_beams[task], pruning.acoustic_scale
                num_nodes, num_links = trace_back(
                    entering, depth, cache, tokens, last, ending, scale, beam, nodes, links, places
                )
                if not num_nodes:
                    lattice_beams[task] = min(beam, 100.0) / 2 if beam > 0.5 else 0.0
                    outcome = outcome if beam > 0 else TOO_LARGE
            if num_nodes and last < frames:
                tokens = _only(nodes[:num_nodes], tokens, last, 4 * size)
            elif num_nodes:
                lattices.append(
                    lattice_arrays(nodes[:num_nodes], links[:num_links], tokens, labels, ends, base)
                )
        outcomes[task] = outcome
    return outcomes, lattices


@inner_kernel
def _end_at(final: Array, tokens: Tokens, ending: Array) -> bool:
    """Fill in what ending at each of the last tokens costs beyond the best, if any can end."""
    first, best, least = tokens.starts[-2], 0, INF
    for token in range(len(ending)):
        ending[token] = tokens.cost[first + token] + final[tokens.state[first + token]]
        if ending[token] < least:
            best, least = token, ending[token]
    for token in range(len(ending)):  # A beam of 0 must admit no tie.
        ending[token] = ending[token] - least + np.float32(1e-30 if token != best else 0.0)
    return bool(least < INF)


@kernel
def _only(nodes: Array, tokens: Tokens, last: int, spare: int) -> Tokens:
    """The tokens of these nodes, with room for twice as many more and `spare`."""
    starts, needed = tokens.starts, np.zeros(tokens.starts[last + 1], np.bool_)
    for node in range(1, len(nodes)):
        needed[nodes[node].token] = True
    state, cost, room = tokens.state, tokens.cost, 3 * len(nodes) + spare
    if room > len(state):
        state, cost = np.empty(room, np.uint32), np.empty(room, np.float32)
    count = end = 0
    for step in range(last + 1):
        begin, end = end, starts[step + 1]
        for token in range(begin, end):
            state[count], cost[count] = tokens.state[token], tokens.cost[token]
            count += needed[token]
        starts[step + 1] = count
    return Tokens(state, cost, starts, tokens.shift, tokens.cutoff, tokens.first)
