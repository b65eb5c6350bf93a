"""What the lattice algorithms share: finding a node's arcs, hashing frames and building a lattice."""

import numpy as np

from dtk.core.arrays import Array, offsets_of, spans
from dtk.core.lattice import Lattice


def record(integers: str, floats: str = "", hashes: str = "") -> np.dtype:
    """A kernel's record type, from the names of its int32, float64 and int64 fields."""
    groups = (hashes, np.int64), (floats, np.float64), (integers, np.int32)
    return np.dtype([(name, kind) for names, kind in groups for name in names.split()], align=True)


def first_arcs(lattice: Lattice) -> Array:
    """int32 (nodes + 1): node n owns the arcs first[n]:first[n + 1]."""
    return offsets_of(np.bincount(lattice.source, minlength=lattice.num_nodes))


def frame_hashes(lattice: Lattice) -> Array:
    """int64: a hash of each transition id with its time. Their sum identifies a stretch of alignment."""
    hashes = (lattice.frames.astype(np.int64) << 32) + lattice.transitions
    for _ in range(2):
        hashes *= 0x2545F4914F6CDD1D
        hashes ^= hashes >> 31
    return hashes


def assembled(
    times: Array,
    source: Array,
    dest: Array,
    word: Array,
    graph_cost: Array,
    acoustic_cost: Array,
    starts: Array,
    pool: Array,
) -> Lattice:
    """The lattice of these arcs, in any order. Arc a takes its transition ids from pool[starts[a]:]."""
    order = np.argsort(source, kind="stable")
    source, dest = source[order], dest[order]
    lengths = times[dest] - times[source]
    labels = word[order], graph_cost[order], acoustic_cost[order]
    return Lattice(times, source, dest, *labels, offsets_of(lengths), pool[spans(starts[order], lengths)])


def with_arcs(lattice: Lattice, arcs: Array) -> Lattice:
    """The part of the lattice that these arcs make up. Each must lie on a complete path within the part."""
    source, dest = lattice.source[arcs], lattice.dest[arcs]
    kept = np.zeros(lattice.num_nodes, bool)
    kept[dest] = kept[0] = kept[-1] = True
    number = np.cumsum(kept) - 1
    labels = lattice.word[arcs], lattice.graph_cost[arcs], lattice.acoustic_cost[arcs]
    return assembled(
        lattice.times[kept], number[source], number[dest], *labels, lattice.offsets[arcs], lattice.transitions
    )
