"""Turns frame weights into statistics."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dtk.core.arrays import Array, joined
from dtk.core.jit import inner_kernel, kernel
from dtk.core.scores import Scores
from dtk.core.stats import Counts
from dtk.core.weights import Weights
from dtk.infer.scorer import (
    LANES,
    blocks_of,
    check_entries,
    fill_block,
    lanes,
    room_for_components,
    score_components,
)

_NEGLIGIBLE = 3e-5  # A component this far below the best one gets no share.
_USUAL_SHARES = 10  # One weight is seldom shared among more components.


def no_counts(scores: Scores, num_sides: int = 1) -> Counts:
    components, width = scores.rows.shape
    return Counts(np.zeros((num_sides * components, width)), np.zeros(num_sides * len(scores.pdfs)))


def stacked(scores: Scores, sides: Sequence[Weights]) -> Weights:
    """Several sides' weights as one set, in which each side's transition ids follow those of the one before.

    So do their components and their counts. One long call then serves them all, which suits threads.
    """
    frames, transitions, values = zip(*((side.frame, side.transition, side.value) for side in sides))
    return Weights(joined(frames), joined(transitions, [len(scores.pdfs)] * len(sides)), joined(values))


def unstacked(counts: Counts, num_sides: int) -> list[Counts]:
    return list(map(Counts, np.split(counts.components, num_sides), np.split(counts.transitions, num_sides)))


def accumulate(scores: Scores, weights: Weights) -> Counts:
    """The weighted sums of the sufficient statistics for each component, and of each transition."""
    counts = no_counts(scores)
    add_weights(counts, scores, weights, component_weights(scores, weights))
    return counts


def add_weights(counts: Counts, scores: Scores, weights: Weights, components: tuple[Array, ...]) -> None:
    """Add to `counts` in place, given the weights and their `component_weights`."""
    _add(counts.transitions, weights.transition, weights.value, counts.components, scores.frames, components)


def component_weights(scores: Scores, weights: Weights, num_sides: int = 1) -> tuple[Array, Array, Array]:
    """(frame, component, value): each weight shared among its pdf's components by their posteriors.

    Frames that share a pdf are scored together, so this is quickest on many utterances joined end to end.
    """
    pdfs = joined([scores.pdfs] * num_sides, [scores.num_pdfs] * num_sides)
    check_entries(replace(scores, pdfs=pdfs), weights.frame, weights.transition)
    entries = weights.frame, weights.transition, weights.value
    return _share(scores.frames, scores.rows, scores.offsets, pdfs, num_sides, *entries)


@kernel
def _by_pdf(
    pdfs: Array, frames: Array, transitions: Array, values: Array, num_pdfs: int, num_frames: int
) -> tuple[Array, Array, Array]:
    """Sort the entries by pdf and add up those that share a frame too."""
    ends = np.zeros(num_pdfs + 1, np.int64)
    for transition in transitions:
        ends[pdfs[transition] + 1] += 1
    for pdf in range(num_pdfs):
        ends[pdf + 1] += ends[pdf]
    order = np.empty(len(frames), np.int32)
    for entry in range(len(frames)):
        pdf = pdfs[transitions[entry]]
        order[ends[pdf]] = entry
        ends[pdf] += 1

    starts, place = np.zeros(num_pdfs + 1, np.int64), np.zeros(num_frames, np.int32)  # place counts from 1
    out_frames, out_values = np.empty(len(frames), np.int32), np.empty(len(frames))
    used = 0
    for pdf in range(num_pdfs):
        for position in range(ends[pdf - 1] if pdf else 0, ends[pdf]):
            frame, value = frames[order[position]], values[order[position]]
            if place[frame] > starts[pdf]:
                out_values[place[frame] - 1] += value
            elif value != 0:
                out_frames[used], out_values[used] = frame, value
                used += 1
                place[frame] = used
        starts[pdf + 1] = used
    return starts, out_frames, out_values


@kernel
def _share(
    statistics: Array,
    rows: Array,
    offsets: Array,
    pdfs: Array,
    num_sides: int,
    frames: Array,
    transitions: Array,
    values: Array,
) -> tuple[Array, Array, Array]:
    num_pdfs, used = len(offsets) - 1, 0
    starts, frames, values = _by_pdf(pdfs, frames, transitions, values, num_sides * num_pdfs, len(statistics))
    # Room for the most shares that there could be is so large that the allocator would not keep it.
    room, factors = _USUAL_SHARES * len(frames), np.empty(LANES)
    out_frames, out_components, out_values = (
        np.empty(room, np.int32),
        np.empty(room, np.int32),
        np.empty(room),
    )
    block, likelihoods = blocks_of(statistics, frames[:0])[0], room_for_components(offsets)
    for pdf in range(num_sides * num_pdfs):
        own = rows[offsets[pdf % num_pdfs] : offsets[pdf % num_pdfs + 1]]
        base, size = pdf // num_pdfs * len(rows) + offsets[pdf % num_pdfs], len(own)
        for first in range(starts[pdf], starts[pdf + 1], LANES):
            count = min(LANES, starts[pdf + 1] - first)
            if used + count * size >= room:
                room = 2 * (used + count * size)
                out_frames, out_components = _longer(out_frames, room), _longer(out_components, room)
                out_values = _longer(out_values, room)
            if size == 1:  # Nothing needs scoring.
                for entry in range(first, first + count):
                    out_frames[used], out_components[used], out_values[used] = (
                        frames[entry],
                        base,
                        values[entry],
                    )
                    used += 1
                continue
            fill_block(block, statistics, frames[first : first + count])
            top = lanes.full(-1e34)
            score_components(own, block, likelihoods)
            for row in range(size):
                top = lanes.maximum(top, lanes.load(likelihoods, row))
            factors[:] = 0.0
            for row in range(size):
                lanes.store(likelihoods, row, lanes.exp(lanes.load(likelihoods, row) - top))
                for lane in range(LANES):
                    factors[lane] += likelihoods[row, lane] * (likelihoods[row, lane] > _NEGLIGIBLE)
            for lane in range(count):
                factors[lane] = values[first + lane] / factors[lane]
            for row in range(size):
                for lane in range(count):
                    out_frames[used], out_components[used] = frames[first + lane], base + row
                    out_values[used] = likelihoods[row, lane] * factors[lane]
                    used += likelihoods[row, lane] > _NEGLIGIBLE
    return out_frames[:used], out_components[:used], out_values[:used]


@kernel
def _longer(values: Array, length: int) -> Array:
    longer = np.empty(length, values.dtype)
    for index in range(len(values)):
        longer[index] = values[index]
    return longer


@kernel
def _add(
    totals: Array,
    transitions: Array,
    values: Array,
    sums: Array,
    statistics: Array,
    shares: tuple[Array, ...],
) -> None:
    own = np.zeros(len(totals))  # A batch's small weights are added together before they meet large sums.
    for entry in range(len(values)):
        own[transitions[entry]] += values[entry]
    for transition in range(len(totals)):
        totals[transition] += own[transition]
    _add_frames(sums, statistics, *shares)


@inner_kernel
def _add_frames(sums: Array, statistics: Array, frames: Array, components: Array, values: Array) -> None:
    entry = 0
    while entry < len(frames):
        component, a = components[entry], frames[entry]
        if entry + 3 < len(frames) and components[entry + 3] == components[entry + 1] == component:
            # Four frames at a time load and store the sums a quarter as often.
            b, c, d = frames[entry + 1], frames[entry + 2], frames[entry + 3]
            wa, wb, wc, wd = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
            if components[entry + 2] == component:
                for k in range(sums.shape[1]):
                    pair = wa * statistics[a, k] + wb * statistics[b, k]
                    sums[component, k] += pair + (wc * statistics[c, k] + wd * statistics[d, k])
                entry += 4
                continue
        value = values[entry]
        for k in range(sums.shape[1]):
            sums[component, k] += value * statistics[a, k]
        entry += 1
