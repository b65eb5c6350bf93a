"""The search's forward pass. It keeps each frame's tokens, a state and a cost each, and no links.

Most of its decisions are coin flips to a branch predictor, so the inner loops write first and then move
their counter by the outcome.
"""

from typing import NamedTuple

import numpy as np

from dtk.core.arrays import Array
from dtk.core.jit import inner_kernel
from dtk.infer.scorer import LANES, score_pdf

INF = np.float32(np.inf)
RING = 1 << 16  # blocks of scores that are remembered
_BEAM_DELTA = 0.5  # slack on a beam that the token limits set, as in Kaldi


class Tokens(NamedTuple):
    """Step t holds the tokens that have consumed t frames. Their costs count from the step's best."""

    state: Array  # uint32
    cost: Array  # float32
    starts: Array  # int64 (frames + 2): step t owns starts[t]:starts[t + 1]
    shift: Array  # float32 (frames + 1): what was taken off the step's costs
    cutoff: Array  # float32 (frames + 1): tokens that cost more did not consume another frame
    first: int  # the frame of the scores that step 1 consumes


class Pruning(NamedTuple):
    acoustic_scale: float
    beam: float
    min_active: int
    max_active: int


class ScoreCache(NamedTuple):
    """Scores, computed when first needed and kept in a ring."""

    blocks: Array
    rows: Array
    offsets: Array
    room: Array  # for one pdf's components
    serial: Array  # int32 (blocks, pdfs): the count of computations when this one was made
    ring: Array  # (RING, LANES)
    made: Array  # int32 (1): starts at RING, so that a serial of 0 is stale


@inner_kernel
def fill_cache(cache: ScoreCache, block: int, pdf: int) -> int:
    """Compute a block of scores and return its serial."""
    serial = cache.made[0] + 1
    cache.made[0] = cache.serial[block, pdf] = serial
    score_pdf(cache.blocks, block, cache.rows, cache.offsets, pdf, cache.room, cache.ring, serial % RING)
    return serial


@inner_kernel
def _nth_cost(costs: Array, n: int, low: float, high: float) -> float:
    """By bisection between two costs, one that at most n tokens are within."""
    for _ in range(12):
        middle, within = (low + high) / 2, 0
        for token in range(len(costs)):
            within += costs[token] <= np.float32(middle)
        low, high = (low, middle) if within > n else (middle, high)
    return low


@inner_kernel
def advance(
    leaving: tuple[Array, Array],
    start: int,
    cache: ScoreCache,
    tokens: Tokens,
    step: int,
    pruning: Pruning,
    by_state: tuple[Array, Array, Array],
    by_arc: tuple[Array, Array, Array],
) -> int:
    """Make steps from `step` on, until the frames end or the tokens may not fit. Returns the next step."""
    (bounds, arcs), (acoustic_scale, beam, min_active, max_active) = leaving, pruning
    best_at, reached, queued = by_state  # Between steps, best_at is INF and queued False.
    pending, pending_cost, degrees = by_arc
    states, costs, starts = tokens.state, tokens.cost, tokens.starts
    serials, ring, scale = cache.serial, cache.ring, np.float32(acoustic_scale)
    while step < len(tokens.cutoff) and starts[step] + len(reached) < len(states):
        count, best, width = 0, INF, np.float32(beam)
        if step == 0:
            best_at[start], reached[0], count, best, width = 0.0, start, 1, np.float32(0), INF
        else:
            first, end = starts[step - 1], starts[step]
            previous, cutoff, within = costs[first:end], width, 0
            for token in range(len(previous)):
                within += previous[token] <= cutoff
            if len(previous) <= min_active:
                cutoff = width = INF
            elif within > max_active:
                cutoff = np.float32(_nth_cost(previous, max_active, 0.0, beam))
                width = np.float32(cutoff + _BEAM_DELTA)
            elif within < min_active:
                for token in range(len(previous)):
                    cutoff = max(cutoff, previous[token])
                cutoff = np.float32(_nth_cost(previous, min_active, beam, float(cutoff)))
                width = np.float32(cutoff + _BEAM_DELTA)
            tokens.cutoff[step - 1] = cutoff

            # List the arcs to follow. Few states have more than four.
            for token in range(len(previous)):
                state = states[np.uint64(first + token)]
                reached[token] = bounds[2 * state]
                degrees[token] = (bounds[2 * state + 1] - bounds[2 * state]) * (previous[token] <= cutoff)
            size = 0
            for token in range(len(previous)):
                arc, cost, degree = reached[token], previous[token], np.int64(degrees[token])
                for k in range(4):
                    pending[np.uint32(size) + k], pending_cost[np.uint32(size) + k] = arc + k, cost
                for k in range(4, degree):
                    pending[np.uint32(size) + k], pending_cost[np.uint32(size) + k] = arc + k, cost
                size += int(degree)

            frame = tokens.first + step - 1
            block, lane = np.uint32(frame // LANES), np.uint32(frame % LANES)
            stale, kept = cache.made[0] - RING, 0
            for item in range(size):
                record = arcs[pending[item]]
                serial = serials[block, record.pdf]
                if serial <= stale:
                    serial = np.int32(fill_cache(cache, np.int64(block), np.int64(record.pdf)))
                    stale += 1
                cost = pending_cost[item] + record.cost - scale * ring[np.uint32(serial) % RING, lane]
                pending[item], pending_cost[item], best = record.state, cost, min(best, cost)
            for item in range(size):
                state, cost = pending[item], pending_cost[item]
                pending[np.uint32(kept)], pending_cost[np.uint32(kept)] = state, cost
                kept += cost < best + width
            for item in range(kept):
                state, cost = pending[item], best_at[pending[item]]
                best_at[state], degrees[item] = min(cost, pending_cost[item]), cost == INF
            for item in range(kept):
                reached[np.uint32(count)] = pending[item]
                count += degrees[item]

        # Follow epsilon arcs, going back to a state whenever its cost falls.
        limit, size, lowest = best + width, 0, best
        for item in range(count):
            degrees[item] = bounds[2 * reached[item] + 2] > bounds[2 * reached[item] + 1]
        for item in range(count):
            pending[np.uint32(size)] = reached[item]
            size += degrees[item]
        while size:
            size -= 1
            state = pending[size]
            queued[state] = False
            for arc in range(bounds[2 * state + 1], bounds[2 * state + 2]):
                dest, cost = arcs[arc].state, best_at[state] + arcs[arc].cost
                if cost < min(limit, best_at[dest]):
                    reached[count] = dest
                    count += best_at[dest] == INF
                    best_at[dest], lowest = cost, min(lowest, cost)
                    if bounds[2 * dest + 2] > bounds[2 * dest + 1] and not queued[dest]:
                        pending[size], queued[dest] = dest, True
                        size += 1

        end = starts[step]
        for item in range(count):
            state = reached[item]
            states[np.uint64(end + item)], costs[np.uint64(end + item)] = state, best_at[state] - lowest
            best_at[state] = INF
        tokens.shift[step], starts[step + 1] = lowest, end + count
        step += 1
    return step
