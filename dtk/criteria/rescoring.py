"""Rescores a lattice only where its paths disagree, which in training is a small share of the frames."""

import numpy as np

from dtk.core.arrays import Array
from dtk.core.jit import kernel
from dtk.core.lattice import Lattice
from dtk.core.scores import Scores
from dtk.infer.scorer import blocks_of, entries_in_blocks


def relative_acoustic_costs(lattice: Lattice, scores: Scores, kept_frames: Array | None) -> Array:
    """Each arc's cost, less terms that all paths share. Criteria are ratios, so those terms cancel.

    The lattice's frames and transition ids must be known to fit the scores.
    """
    kept = np.ones(lattice.num_frames, bool) if kept_frames is None else kept_frames
    layout = lattice.times, lattice.source, lattice.offsets, lattice.transitions
    return _relative_costs(layout, scores.frames, scores.rows, scores.offsets, scores.pdfs, kept)


@kernel
def _relative_costs(
    layout: tuple[Array, Array, Array, Array],
    statistics: Array,
    rows: Array,
    offsets: Array,
    pdfs: Array,
    kept: Array,
) -> Array:
    disputed, (frames, transitions, arcs) = _disputed(*layout, pdfs)
    values = entries_in_blocks(blocks_of(statistics, disputed), rows, offsets, pdfs, frames, transitions)
    costs = np.zeros(len(layout[1]))
    for entry in range(len(values)):
        costs[arcs[entry]] -= values[entry] * kept[disputed[frames[entry]]]
    return costs


@kernel
def _disputed(
    times: Array, source: Array, offsets: Array, transitions: Array, pdfs: Array
) -> tuple[Array, tuple[Array, Array, Array]]:
    """The frames with several pdfs, and (place among them, transition id, arc) for each entry there."""
    seen, place = np.zeros(times[-1], np.int32), np.zeros(times[-1], np.int32)  # both count from 1
    for arc in range(len(source)):
        shift = times[source[arc]] - offsets[arc]
        for entry in range(offsets[arc], offsets[arc + 1]):
            frame, pdf = np.uint32(entry + shift), pdfs[np.uint32(transitions[entry])] + 1
            place[frame] |= (seen[frame] != 0) & (seen[frame] != pdf)
            seen[frame] = pdf
    count = 0
    for time in range(len(place)):
        if place[time]:
            seen[count], place[time] = time, count + 1
            count += 1

    entries, used = np.empty((3, len(transitions) + 1), np.int32), 0
    for arc in range(len(source)):
        shift = times[source[arc]] - offsets[arc]
        for entry in range(offsets[arc], offsets[arc + 1]):
            rank = place[np.uint32(entry + shift)]
            entries[0, used], entries[1, used], entries[2, used] = rank - 1, transitions[entry], arc
            used += rank > 0
    return seen[:count], (entries[0, :used], entries[1, :used], entries[2, :used])
