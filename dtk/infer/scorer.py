"""Evaluates Scores: one pdf for a block of 32 frames at a time, and only where it is needed."""

import math
from dataclasses import replace

import numpy as np

from dtk.core.arrays import Array, packed, within
from dtk.core.errors import UnusableUtterance
from dtk.core.jit import LazyModule, inner_kernel, kernel
from dtk.core.lattice import Lattice
from dtk.core.scores import Scores

LANES = 32
ROWS_AT_ONCE = 6
lanes = LazyModule("dtk.infer.lanes")


def vectors(*shape: int) -> Array:
    """Uninitialised float32 (*shape, LANES). It starts on a cache line, or every load would touch two."""
    return aligned_vectors.interpreted(math.prod(shape)).reshape(*shape, LANES)


@kernel
def aligned_vectors(count: int) -> Array:
    """What `vectors(count)` gives, within kernels."""
    raw = np.empty(count * LANES + 16, np.float32)
    start = -np.int64(raw.ctypes.data) // 4 % 16
    return raw[start : start + count * LANES].reshape(count, LANES)


@kernel
def blocks_of(frames: Array, chosen: Array) -> Array:
    """The chosen frames as (blocks, width, LANES), padded with zeros."""
    count, width = len(chosen) // LANES + 1, frames.shape[1]
    blocks = aligned_vectors(count * width).reshape(count, width, LANES)
    blocks[-1] = 0.0
    for block in range(count):
        fill_block(blocks[block], frames, chosen[block * LANES : (block + 1) * LANES])
    return blocks


@inner_kernel
def fill_block(block: Array, frames: Array, chosen: Array) -> None:
    for lane in range(len(chosen)):
        frame = np.uint32(chosen[lane])
        for column in range(frames.shape[1]):
            block[column, lane] = frames[frame, column]


def all_blocks(frames: Array) -> Array:
    return blocks_of(frames, np.arange(len(frames), dtype=np.int32))


@kernel
def room_for_components(offsets: Array) -> Array:
    """A vector for each component of the largest pdf, and three to round it up to fours."""
    most = 0
    for pdf in range(len(offsets) - 1):
        most = max(most, offsets[pdf + 1] - offsets[pdf])
    return aligned_vectors(most + 3)


@inner_kernel
def score_components(rows: Array, block: Array, out: Array) -> None:
    """`out[: len(rows)] = rows @ block`."""
    done = 0
    for groups in range(-(-len(rows) // ROWS_AT_ONCE), 0, -1):
        count = (len(rows) - done) // groups  # Even groups, since a row by itself would wait on its own sums.
        lanes.multiply(rows[done : done + count], block, out[done:])
        done += count


@inner_kernel
def score_pdf(
    blocks: Array, block: int, rows: Array, offsets: Array, pdf: int, room: Array, out: Array, slot: int
) -> None:
    """Put the pdf's log score for each frame of the block in `out[slot]`."""
    if len(rows) == 0:
        lanes.store(out, slot, lanes.load(blocks, block * blocks.shape[1] + pdf))
        return
    top, total = lanes.full(-1e34), lanes.full(0.0)
    score_components(rows[offsets[pdf] : offsets[pdf + 1]], blocks[block], room)
    size = offsets[pdf + 1] - offsets[pdf]
    for row in range(size, size + 3):
        lanes.store(room, row, lanes.full(-1e35))
    for row in range(0, size, 4):
        a, b = lanes.load(room, row), lanes.load(room, row + 1)
        c, d = lanes.load(room, row + 2), lanes.load(room, row + 3)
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
    blocks = all_blocks(scores.frames)
    out = vectors(len(blocks), scores.num_pdfs)
    score_blocks(blocks, scores.rows, scores.offsets, out)
    return out.transpose(0, 2, 1).reshape(-1, scores.num_pdfs)[: scores.num_frames]


def check_entries(scores: Scores, frames: Array, transitions: Array) -> None:
    """Refuse frames and transition ids that the features or the model lack."""
    if not within(frames, 0, scores.num_frames):
        raise UnusableUtterance(
            f"frame {frames.max() + 1} is used, but the features have {scores.num_frames}"
        )
    check_transitions(scores.pdfs, transitions)


def check_transitions(pdfs: Array, transitions: Array) -> None:
    if not within(transitions, 1, len(pdfs)):
        raise UnusableUtterance(f"its transition ids are not all the model's 1 to {len(pdfs) - 1}")


def score_entries(scores: Scores, frames: Array, transitions: Array) -> Array:
    """The score, but for `base`, of each transition id at its frame."""
    frames, transitions = packed(frames, np.int32), packed(transitions, np.int32)
    check_entries(scores, frames, transitions)
    blocks = all_blocks(scores.frames)
    return entries_in_blocks(blocks, scores.rows, scores.offsets, scores.pdfs, frames, transitions)


@kernel
def entries_in_blocks(
    blocks: Array, rows: Array, offsets: Array, pdfs: Array, frames: Array, transitions: Array
) -> Array:
    slots = np.zeros((len(blocks), len(offsets) - 1), np.int32)  # from 1
    values, computed = np.empty(len(frames)), aligned_vectors(min(len(frames), slots.size))
    used, room = 0, room_for_components(offsets)
    for entry in range(len(frames)):
        block, pdf = frames[entry] // LANES, np.int64(pdfs[transitions[entry]])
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
