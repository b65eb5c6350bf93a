"""Graphs as OpenFst files: vector and const FSTs of standard arcs, and their text form."""

import numpy as np

from dtk.core.arrays import Array, greatest, least, offsets_of, within
from dtk.core.graph import Graph
from dtk.core.jit import kernel
from dtk.io import openfst
from dtk.io.codecs import Codec
from dtk.io.files import Name, open_output
from dtk.io.stream import Reader, Writer, reading

# Sizes in 32-bit words. A vector FST's state is its final cost and a 64-bit count of the arcs that follow it.
_VECTOR_STATE = 3
_CONST_STATE = 5  # final cost, first arc, arcs, input epsilons, output epsilons
_ARC = 4  # input label, output label, cost, destination
_ALIGNMENT = 16


def read_graph(name: Name) -> Graph:
    with reading(name) as reader:
        if not reader.peek(1):
            raise reader.error("expected a graph, but the file is empty")
        return _read(reader)


def write_graph(name: Name, graph: Graph) -> None:
    with open_output(name) as file:
        file.write(graph_to_bytes(graph))


def graph_to_bytes(graph: Graph) -> bytes:
    """The graph as a binary vector FST."""
    starts = _VECTOR_STATE * np.arange(graph.num_states) + _ARC * graph.offsets[:-1].astype(np.int64)
    words = np.zeros(_VECTOR_STATE * graph.num_states + _ARC * graph.num_arcs, np.int32)
    words[starts], words[starts + 1] = graph.final.view(np.int32), np.diff(graph.offsets)
    arcs = np.column_stack([graph.ilabel, graph.olabel, graph.cost.view(np.int32), graph.dest])
    words[_arc_mask(starts, len(words))] = arcs.ravel()
    return openfst.vector_header("standard", graph.start, graph.num_states) + words.tobytes()


def _read(reader: Reader) -> Graph:
    if not openfst.is_binary(reader):
        return _checked(reader, _read_text(reader))
    header = _read_header(reader)
    final, counts, arcs = (_read_vector if header.layout == "vector" else _read_const)(reader, header)
    ilabel, olabel, cost, dest = arcs.reshape(-1, _ARC).T.copy()
    costs = cost.view(np.float32), final.view(np.float32)
    return _checked(reader, Graph(header.start, offsets_of(counts), dest, ilabel, olabel, *costs))


def _skip(reader: Reader) -> None:
    if not openfst.is_binary(reader):
        _read_text(reader)
    elif (header := _read_header(reader)).layout == "vector":
        reader.skip(_measure_states(reader, header.num_states)[1])
    else:
        _read_const(reader, header)


def _read_header(reader: Reader) -> openfst.Header:
    header = openfst.read_header(reader)
    if header.layout not in ("vector", "const") or header.arc_type != "standard":
        found = f"{header.layout[:20]!r} with {header.arc_type[:20]!r} arcs"
        raise reader.error(f"expected a vector or const FST with standard arcs, found {found}")
    return header


def _measure_states(reader: Reader, num_states: int) -> tuple[Array, int]:
    """Where each of a vector FST's states starts, and its size in bytes."""
    # A table holds many graphs, and is read by stages that load numba anyway.
    walk, starts, done = _walk if reader.in_archive else _walk.interpreted, np.zeros(1, np.int64), 0

    def size_of(data: memoryview) -> int:
        nonlocal starts, done
        words, known = data[: len(data) // 4 * 4].cast("I"), starts[: done + 1]
        starts = np.empty(min(num_states, len(words) // _VECTOR_STATE) + 1, np.int64)
        starts[: done + 1] = known
        done = walk(words, starts.data, done, num_states)
        return 4 * (int(starts[done]) + _VECTOR_STATE * (done < num_states))

    size = reader.measure(size_of)
    return starts[:num_states], size


@kernel
def _walk(words: memoryview, starts: memoryview, done: int, num_states: int) -> int:
    """Find where the states after `done` start, as far as the words go. Returns how many have been passed."""
    position, last = starts[done], len(words) - _VECTOR_STATE
    while done < num_states and position <= last:
        position += _VECTOR_STATE + _ARC * words[position + 1]
        done += 1
        starts[done] = position
    return done


def _arc_mask(starts: Array, size: int) -> Array:
    mask = np.ones(size, bool)
    for word in range(_VECTOR_STATE):
        mask[word:][starts] = False
    return mask


def _read_vector(reader: Reader, header: openfst.Header) -> tuple[Array, Array, Array]:
    starts, size = _measure_states(reader, header.num_states)
    words = reader.array("<i4", size // 4)
    return words[starts], words[1:][starts], words[_arc_mask(starts, len(words))]


def _read_const(reader: Reader, header: openfst.Header) -> tuple[Array, Array, Array]:
    def block(size: int) -> Array:
        reader.take(-reader.tell() % _ALIGNMENT if header.aligned else 0)
        return reader.array("<i4", size)

    final, firsts, counts, _, _ = block(_CONST_STATE * header.num_states).reshape(-1, _CONST_STATE).T
    arcs = block(_ARC * header.num_arcs)
    if (counts < 0).any() or counts.sum() != header.num_arcs or (firsts != offsets_of(counts)[:-1]).any():
        raise reader.error("damaged FST: its states do not account for its arcs")
    return final.copy(), counts, arcs


def _read_text(reader: Reader) -> Graph:
    rows = list(openfst.text_rows(reader))
    if bad := [row for row in rows if len(row) not in (1, 2, 4, 5)]:
        line = b" ".join(bad[0])[:40].decode(errors="replace")
        raise reader.error(f"expected an FST's line `from to input output [cost]`, found {line!r}")
    arcs, ends = [row for row in rows if len(row) > 2], [row for row in rows if len(row) <= 2]
    states = reader.parse([row[0] for row in rows], np.int32).tolist()
    source, dest, ilabel, olabel = (reader.parse([row[i] for row in arcs], np.int32) for i in range(4))
    final = np.full(openfst.count_states(reader, states + dest.tolist()), np.inf)
    final[reader.parse([row[0] for row in ends], np.int32)] = _costs(reader, ends, 1)
    with np.errstate(over="ignore"):
        start = states[0] if states else -1
        return Graph.from_arcs(source, dest, ilabel, olabel, _costs(reader, arcs, 4), final, start)


def _costs(reader: Reader, rows: list[list[bytes]], column: int) -> Array:
    return reader.parse([row[column] if len(row) > column else b"0" for row in rows], np.float64)


def _checked(reader: Reader, graph: Graph) -> Graph:
    """The graph, safe for kernels, without any arcs of infinite cost."""
    if graph.num_states and graph.start < 0:
        raise reader.error("the FST has no start state")
    if not within(graph.dest, 0, graph.num_states):
        raise reader.error("damaged FST: an arc leads to a state that does not exist")
    if min(least(graph.ilabel), least(graph.olabel)) < 0:
        raise reader.error("damaged FST: a label is negative")
    if not (least(graph.cost) > -np.inf and least(graph.final) > -np.inf):
        raise reader.error("the FST has a cost that is NaN or minus infinity")
    if greatest(graph.cost) < np.inf:
        return graph
    kept = graph.cost < np.inf
    source, dest, ilabel, olabel, cost = (
        column[kept] for column in (graph.source, graph.dest, graph.ilabel, graph.olabel, graph.cost)
    )
    return Graph.from_arcs(source, dest, ilabel, olabel, cost, graph.final, graph.start)


def _write(writer: Writer, graph: Graph) -> None:
    if writer.binary:
        writer.raw(graph_to_bytes(graph))
        return
    columns = graph.source, graph.dest, graph.ilabel, graph.olabel, graph.cost
    arcs = ["\t".join(fields) + "\n" for fields in zip(*(column.astype(str).tolist() for column in columns))]
    lines = []
    # The first line names the start state, so that state is written even if it leads nowhere.
    for state in sorted(range(graph.num_states), key=lambda state: state != graph.start):
        lines += arcs[graph.offsets[state] : graph.offsets[state + 1]]
        if graph.final[state] < np.inf or not lines:
            lines.append(f"{state}\t{graph.final[state]!s}\n".replace("inf", "Infinity"))
    writer.raw("".join(["\n", *lines, "\n"]).encode())


GRAPH: Codec[Graph] = Codec(_read, _write, _skip, marked=False)
