"""Pruned determinization on words, in bounded memory."""

from collections.abc import Callable

import numpy as np

from dtk.core.arrays import Array, offsets_of, spans
from dtk.core.lattice import Lattice
from dtk.infer.forward_backward import best_costs
from dtk.lattice.layout import first_arcs, frame_hashes
from dtk.lattice.paths import best_path, path_lattice
from dtk.lattice.prune import ROUNDING, prune, trim
from dtk.lattice.subsets import INPUT_ARC, USED, build_subsets

MAX_MEM = 200_000_000
_MAX_TRACES = 2**26  # The kernel counts its work in 32 bits.
_BYTES_PER_TRACE = 50  # with the states, elements and arcs that are allotted in proportion
_WIDEST_RETRY, _NARROWEST_RETRY = 20.0, 1.0


def determinize(
    lattice: Lattice,
    acoustic_scale: float,
    beam: float,
    *,
    max_mem: int = MAX_MEM,
    on_narrowed: Callable[[float], None] | None = None,
) -> Lattice:
    """The lattice with one path, the best, for each word sequence within `beam`, and for some beyond it.

    If the work needs over `max_mem` bytes beyond what the input's size calls for, the beam is narrowed, in
    the end to the best path alone, and `on_narrowed` is told the beam that was used.
    """
    lattice = trim(lattice, np.isfinite(lattice.costs(acoustic_scale)))
    if not lattice.num_arcs:
        return lattice
    narrowed = False
    while (result := _attempt(lattice, acoustic_scale, beam, max_mem)) is None:
        narrowed, beam = True, min(0.7 * beam, _WIDEST_RETRY) if beam > _NARROWEST_RETRY else 0.0
        if beam:
            lattice = prune(lattice, lattice.costs(acoustic_scale), beam)
        else:
            lattice = path_lattice(lattice, best_path(lattice, lattice.costs(acoustic_scale)))
    if narrowed and on_narrowed:
        on_narrowed(beam)
    return result


def _attempt(lattice: Lattice, acoustic_scale: float, beam: float, max_mem: int) -> Lattice | None:
    costs = lattice.costs(acoustic_scale)
    to_end = best_costs(lattice, costs)[1]
    words = np.unique(np.append(lattice.word[lattice.word != 0], 0))
    arcs = _input_arcs(lattice, words, costs + to_end[lattice.dest])
    first = np.append(first_arcs(lattice)[:-1], np.full(2, len(arcs), np.int32))
    cutoff = float(to_end[0] + beam + ROUNDING)
    # Enough for any single path. Most lattices need little more, and large blocks are slow to allocate.
    least = 4 * len(arcs) + 32 * int(np.count_nonzero(lattice.word)) + 2 * len(lattice.transitions) + 256
    for room in (least, least + max(max_mem, 0) // _BYTES_PER_TRACE):
        limits = float(acoustic_scale), cutoff, min(room, _MAX_TRACES), np.zeros(1, USED)
        states, output, frames = build_subsets(first, arcs, lattice.transitions, len(words), *limits)
        if len(states):
            return _between_closed_states(states, output, frames, np.append(words, 0))
    return None


def _input_arcs(lattice: Lattice, words: Array, onward: Array) -> Array:
    """The arcs for the kernel, and one more after the end, so that ending is like reading a word."""
    padded = np.zeros(lattice.num_arcs + 1, INPUT_ARC)
    padded["dest"][-1], padded["label"][-1] = lattice.num_nodes, len(words)
    arcs, labelled = padded[:-1], np.flatnonzero(lattice.word)
    arcs["label"][labelled] = np.searchsorted(words, lattice.word[labelled])
    arcs["dest"], arcs["start"], arcs["length"] = lattice.dest, lattice.offsets[:-1], lattice.lengths
    arcs["graph"], arcs["acoustic"], arcs["onward"] = lattice.graph_cost, lattice.acoustic_cost, onward
    sums = np.append(0, np.cumsum(frame_hashes(lattice)))[lattice.offsets]
    arcs["hash"] = sums[1:] - sums[:-1]
    return padded


def _between_closed_states(states: Array, arcs: Array, reversed_frames: Array, words: Array) -> Lattice:
    """Join each word's arc to the one arc that leaves its entry state."""
    closed = np.flatnonzero(states["rank"] & 1)
    closed = closed[np.argsort(states["rank"][closed], kind="stable")]
    number = np.empty(len(states), np.int32)
    number[closed] = np.arange(len(closed))
    heads = np.flatnonzero(arcs["label"])
    # In the order of their words, as Kaldi's are, so that ties between homophones fall the same way.
    heads = heads[np.lexsort((arcs["label"][heads], number[arcs["source"][heads]]))]
    tails = states["arc"][arcs["dest"][heads]]
    pairs, times = np.stack([heads, tails], 1).ravel(), states["time"]
    lengths = times[arcs["dest"][pairs]] - times[arcs["source"][pairs]]
    starts = len(reversed_frames) - arcs["start"][pairs] - lengths
    return Lattice(
        times[closed],
        number[arcs["source"][heads]],
        number[arcs["dest"][tails]],
        words[arcs["label"][heads]],
        arcs["graph"][heads] + arcs["graph"][tails],
        arcs["acoustic"][heads] + arcs["acoustic"][tails],
        offsets_of(lengths)[::2],
        reversed_frames[::-1][spans(starts, lengths)],
    )
