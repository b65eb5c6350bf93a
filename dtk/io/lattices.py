"""Kaldi's lattices. Compact ones are read and written; state-level ones are read."""

import numpy as np

from dtk.core.arrays import Array, offsets_of
from dtk.core.lattice import Lattice
from dtk.io import lattice_kernels as kernels
from dtk.io import lattice_text, openfst
from dtk.io.codecs import Codec
from dtk.io.limits import MAX_FRAMES
from dtk.io.stream import Reader, Writer

_COMPACT, _PLAIN = "compactlattice44", "lattice4"
_FAULTS = {
    kernels.BAD_INDEX: "damaged lattice: a state, word or transition id is out of range",
    kernels.BAD_COST: "the lattice has a cost that is NaN or minus infinity",
    kernels.CYCLIC: "the lattice has a cycle",
    kernels.BAD_TIMES: "the lattice's paths disagree about the number of frames before a state",
}


def _read(reader: Reader) -> Lattice:
    if openfst.is_binary(reader):
        header, size, num_arcs = _measure(reader)
        start, num_states, compact = header.start, header.num_states, header.arc_type == _COMPACT
        body = reader.array("<i4", size)
    else:
        body, start, num_states, num_arcs = lattice_text.read_body(reader)
        compact = True
    if start < 0:
        return _pathless()
    arcs, firsts = np.empty((num_arcs + num_states, 6), np.int32), np.empty(num_states + 2, np.int32)
    _check(reader, kernels.list_arcs(body, num_states, compact, arcs, firsts))
    return _arranged(reader, body, arcs, firsts, start)


def _skip(reader: Reader) -> None:
    if openfst.is_binary(reader):
        reader.skip(4 * _measure(reader)[1])
    else:
        list(openfst.text_rows(reader))


def _measure(reader: Reader) -> tuple[openfst.Header, int, int]:
    """Read the header, and count the words and arcs that follow it."""
    header = openfst.read_header(reader)
    if header.layout != "vector" or header.arc_type not in (_COMPACT, _PLAIN):
        raise reader.error(f"expected a lattice, found an FST with {header.arc_type[:20]!r} arcs")
    num_arcs = 0

    def size_of(data: memoryview) -> int:
        nonlocal num_arcs
        compact = header.arc_type == _COMPACT
        size, num_arcs = kernels.measure_body(np.frombuffer(data, np.uint8), header.num_states, compact)
        return 4 * size

    return header, reader.measure(size_of) // 4, num_arcs


def _arranged(reader: Reader, body: Array, arcs: Array, firsts: Array, start: int) -> Lattice:
    """The arcs that lie on complete paths, as a Lattice."""
    order = np.empty(len(firsts) - 1, np.int32)
    _check(reader, kernels.sort_states(arcs, firsts, order, np.zeros(len(order), np.int32)))
    nodes, times = np.full((2, len(order)), -1, np.int32)
    kept = np.empty((6, len(arcs)), np.int32)
    status, num_nodes, num_arcs = kernels.trim(arcs, firsts, order, start, nodes, times, kept)
    _check(reader, status)
    if not num_arcs:
        return _pathless()
    if times[-1] > MAX_FRAMES:
        raise reader.error(f"{times[-1]:,} frames are more than the limit of {MAX_FRAMES:,}")
    source, dest, word, weight, string, length = kept[:, :num_arcs]
    # The extra node is not needed after a single final state whose weight is empty.
    is_empty = not (length[-1] or body[weight[-1]] or body[weight[-1] + 1])
    if is_empty and num_arcs > 1 and dest[:-1].max() < num_nodes - 1:
        num_nodes -= 1
        source, dest, word, weight, string, length = kept[:, : num_arcs - 1]
    offsets = offsets_of(length)
    transitions = np.empty(offsets[-1], np.int32)
    _check(reader, kernels.gather_transitions(body, string, offsets, transitions))
    costs = body.view(np.float32)
    return Lattice(
        order[:num_nodes], source, dest, word, costs[weight], costs[1:][weight], offsets, transitions
    )


def _pathless() -> Lattice:
    none = np.zeros(0)
    return Lattice(np.zeros(2), none, none, none, none, none, np.zeros(1), none)


def _check(reader: Reader, status: int) -> None:
    if status:
        raise reader.error(_FAULTS[status])


def _write(writer: Writer, lattice: Lattice) -> None:
    body = np.zeros(5 * lattice.num_nodes + 6 * lattice.num_arcs + len(lattice.transitions), np.int32)
    costs = np.array([lattice.graph_cost, lattice.acoustic_cost], np.float32).view(np.int32)
    last = lattice.num_nodes - 1 if lattice.num_arcs else 0
    size, num_states = kernels.fill_body(
        body, last, lattice.source, lattice.dest, lattice.word, costs, lattice.offsets, lattice.transitions
    )
    if writer.binary:
        writer.raw(
            openfst.vector_header(_COMPACT, 0 if num_states else -1, num_states) + body[:size].tobytes()
        )
    else:
        writer.raw(lattice_text.body_text(body, num_states).encode())


LATTICE: Codec[Lattice] = Codec(_read, _write, _skip, marked=False)
