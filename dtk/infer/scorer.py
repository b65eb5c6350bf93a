"""Evaluates Scores: one pdf for a block of 32 frames at a time, and only where it is needed."""

import math
from dataclasses import replace

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.core.errors import UnusableUtterance
from dtk.core.jit import LazyModule, inner_kernel, kernel
from dtk.core.lattice import Lattice
from dtk.core.scores import Scores

LANES = 32
ROWS_AT_ONCE = 6
lanes = LazyModule("dtk.infer.lanes")


def vectors(*shape: int) -> Array:
    """Uninitialised float32 (*shape, LANES). It starts on a cache line, or every load would touch two."""
    size = math.prod(shape) * LANES
    raw = np.empty(size + 16, np.float32)
    start = -raw.__array_interface__["data"][0] // 4 % 16
    return raw[start : start + size].reshape(*shape, LANES)


def blocks_of(frames: Array) -> Array:
    """The frames as (blocks, width, LANES), padded with zeros."""
    whole, rest = divmod(len(frames), LANES)
    blocks = vectors(whole + 1, frames.shape[1])
    _transpose(frames, blocks[:whole])
    blocks[whole] = 0
    blocks[whole, :, :rest] = frames[whole * LANES :].T
    return blocks


@kernel
def _transpose(frames: Array, blocks: Array) -> None:
    for block in range(len(blocks)):
        part = frames[block * LANES : (block + 1) * LANES]
        for column in range(frames.shape[1]):
            for lane in range(LANES):
                blocks[block, column, lane] = part[lane, column]


@kernel
def room_for_components(offsets: Array) -> Array:
    """A vector for each component of the largest pdf, and three more."""
    most = 0
    for pdf in range(len(offsets) - 1):
        most = max(most, offsets[pdf + 1] - offsets[pdf])
    return np.empty((most + 3, LANES), np.float32)


@inner_kernel
def score_components(blocks: Array, block: int, rows: Array, first: int, end: int, out: Array) -> None:
    """Fill `out` with `rows[first:end] @ blocks[block]`."""
    row = first
    for groups in range(-((first - end) // ROWS_AT_ONCE), 0, -1):
        count = (end - row) // groups  # Even groups, since one row alone would wait on its own sums.
        lanes.multiply(blocks, block, rows, row, count, out, row - first)
        row += count


@inner_kernel
def score_pdf(
    blocks: Array, block: int, rows: Array, offsets: Array, pdf: int, room: Array, out: Array, slot: int
) -> None:
    """Put the pdf's log score for each frame of the block in `out[slot]`."""
    if len(rows) == 0:
        lanes.store(out, slot, lanes.load(blocks, block * blocks.shape[1] + pdf))
        return
    top, total = lanes.full(-1e34), lanes.full(0.0)
    score_components(blocks, block, rows, np.int64(offsets[pdf]), np.int64(offsets[pdf + 1]), room)
    size = offsets[pdf + 1] - offsets[pdf]
    for row in range(size, size + 3):
        lanes.store(room, row, lanes.full(-1e35))
    for row in range(0, size, 4):
        a, b, c, d = (
            lanes.load(room, row),
            lanes.load(room, row + 1),
            lanes.load(room, row + 2),
            lanes.load(room, row + 3),
        )
        previous = top
        top = lanes.maximum(top, lanes.maximum(lanes.maximum(a, b), lanes.maximum(c, d)))
        total = total * lanes.exp(previous - top) + lanes.exp(a - top) + lanes.exp(b - top)
        total += lanes.exp(c - top) + lanes.exp(d - top)
    lanes.store(out, slot, top + lanes.log(total))


@kernel
def score_blocks(blocks: Array, rows: Array, offsets: Array, out: Array) -> None:
    """Fill `out`, which is (blocks, pdfs, LANES)."""
    num_pdfs, room = len(offsets) - 1, room_for_components(offsets)
    for block in range(len(blocks)):
        for pdf in range(num_pdfs):
            score_pdf(blocks, block, rows, offsets, pdf, room, out, block * num_pdfs + pdf)


def score_table(scores: Scores) -> Array:
    """Every score but for `base`, as (frames, pdfs)."""
    blocks = blocks_of(scores.frames)
    out = vectors(len(blocks), scores.num_pdfs)
    score_blocks(blocks, scores.rows, scores.offsets, out)
    return out.transpose(0, 2, 1).reshape(-1, scores.num_pdfs)[: scores.num_frames]


def check_entries(scores: Scores, frames: Array, transitions: Array) -> None:
    """Refuse frames and transition ids that the features or the model lack."""
    if len(frames) and not 0 <= frames.min() <= frames.max() < scores.num_frames:
        raise UnusableUtterance(
            f"frame {frames.max() + 1} is used, but the features have {scores.num_frames}"
        )
    check_transitions(scores.pdfs, transitions)


def check_transitions(pdfs: Array, transitions: Array) -> None:
    if len(transitions) and not 0 < transitions.min() <= transitions.max() < len(pdfs):
        raise UnusableUtterance(f"its transition ids are not all the model's 1 to {len(pdfs) - 1}")


def score_entries(scores: Scores, frames: Array, transitions: Array) -> Array:
    """The score, but for `base`, of each transition id at its frame."""
    frames, transitions = packed(frames, np.int32), packed(transitions, np.int32)
    check_entries(scores, frames, transitions)
    blocks = blocks_of(scores.frames)
    computed = vectors(min(len(frames), len(blocks) * scores.num_pdfs))
    return _score_entries(blocks, scores.rows, scores.offsets, frames, scores.pdfs[transitions], computed)


@kernel
def _score_entries(
    blocks: Array, rows: Array, offsets: Array, frames: Array, pdfs: Array, computed: Array
) -> Array:
    slots = np.zeros((len(blocks), len(offsets) - 1), np.int32)  # from 1
    values = np.empty(len(frames))
    used, room = 0, room_for_components(offsets)
    for entry in range(len(frames)):
        block, pdf = frames[entry] // LANES, np.int64(pdfs[entry])
        if slots[block, pdf] == 0:
            score_pdf(blocks, block, rows, offsets, pdf, room, computed, used)
            used += 1
            slots[block, pdf] = used
        values[entry] = computed[slots[block, pdf] - 1, frames[entry] % LANES]
    return values


def rescore(lattice: Lattice, scores: Scores) -> Lattice:
    """The lattice with its acoustic costs taken from these scores."""
    if lattice.num_arcs and lattice.num_frames != scores.num_frames:
        raise UnusableUtterance(f"it spans {lattice.num_frames} frames, but the features {scores.num_frames}")
    frames = lattice.frames
    values = score_entries(scores, frames, lattice.transitions) + scores.base[frames]
    arcs = np.repeat(np.arange(lattice.num_arcs), lattice.lengths)
    return replace(lattice, acoustic_cost=-np.bincount(arcs, values, lattice.num_arcs))
