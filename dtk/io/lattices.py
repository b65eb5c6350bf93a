"""Kaldi's lattices. Compact ones are read and written; state-level ones are read."""

import numpy as np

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
    status, fields = kernels.read_body(body, start, num_states, num_arcs, compact)
    if status:
        raise reader.error(_FAULTS[status])
    if not (lattice := Lattice(*fields)).num_arcs:
        return _pathless()
    if lattice.num_frames > MAX_FRAMES:
        raise reader.error(f"{lattice.num_frames:,} frames are more than the limit of {MAX_FRAMES:,}")
    return lattice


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


def _pathless() -> Lattice:
    none = np.zeros(0)
    return Lattice(np.zeros(2), none, none, none, none, none, np.zeros(1), none)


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
