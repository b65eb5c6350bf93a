"""The text form of lattices, converted to and from the binary body that lattice_kernels describes."""

from collections import defaultdict

import numpy as np

from dtk.core.arrays import Array
from dtk.io import openfst
from dtk.io.stream import Reader

_NOT_FINAL = [*np.full(2, np.inf, np.float32).view(np.int32).tolist(), 0]


def read_body(reader: Reader) -> tuple[Array, int, int, int]:
    """A compact body, with its start state and its numbers of states and arcs."""
    rows = list(openfst.text_rows(reader))
    states = reader.parse([row[0] for row in rows], np.int32).tolist()
    finals: dict[int, list[int]] = {}
    arcs: dict[int, list[list[int]]] = defaultdict(list)
    for state, row in zip(states, rows):
        if len(row) <= 2:
            finals[state] = _weight(reader, row[1:])
        else:
            arcs[state].append(_arc(reader, row[1:]))
    num_states = openfst.count_states(reader, states + [arc[-1] for each in arcs.values() for arc in each])
    if num_states > 2 * len(rows) + 1000:
        raise reader.error(f"a lattice of {len(rows)} lines cannot have {num_states:,} states")
    body: list[int] = []
    for state in range(num_states):
        body += [*finals.get(state, _NOT_FINAL), len(arcs[state]), 0]
        for arc in arcs[state]:
            body += arc
    return np.array(body, np.int32), states[0] if states else -1, num_states, len(rows)


def _arc(reader: Reader, fields: list[bytes]) -> list[int]:
    """From `to word [weight]` or, in a state-level lattice, `to transition word [weight]`."""
    num_numbers = len(fields) - (b"," in fields[-1])
    if num_numbers not in (2, 3):
        raise reader.error("expected a lattice's line `from to word [graph,acoustic,transitions]`")
    dest, *transition, word = reader.parse(fields[:num_numbers], np.int32).tolist()
    weight = _weight(reader, fields[num_numbers:])
    if any(transition):
        weight[2:] = [1, *transition]
    return [word, word, *weight, dest]


def _weight(reader: Reader, fields: list[bytes]) -> list[int]:
    parts = fields[0].split(b",") if fields else [b"0", b"0"]
    if len(parts) not in (2, 3):
        raise reader.error("expected a lattice's weight `graph,acoustic,transitions`")
    with np.errstate(over="ignore"):
        costs = reader.parse(parts[:2], np.float32).view(np.int32).tolist()
    transitions = reader.parse(b"".join(parts[2:]).replace(b"_", b" ").split(), np.int32).tolist()
    return [*costs, len(transitions), *transitions]


def body_text(body: Array, num_states: int) -> str:
    words, costs = body.tolist(), body.view(np.float32)

    def weight_at(position: int) -> tuple[str, int]:
        end = position + 3 + words[position + 2]
        transitions = "_".join(map(str, words[position + 3 : end]))
        return f"{costs[position]!s},{costs[position + 1]!s},".replace("inf", "Infinity") + transitions, end

    lines, position = [], 0
    for state in range(num_states):
        is_final = words[position : position + 3] != _NOT_FINAL
        final, position = weight_at(position)
        num_arcs, position = words[position], position + 2
        for _ in range(num_arcs):
            weight, end = weight_at(position + 2)
            lines.append(f"{state}\t{words[end]}\t{words[position]}\t{weight}\n")
            position = end + 1
        if is_final or not lines:
            lines.append(f"{state}\t{final}\n")
    return "".join(["\n", *lines, "\n"])
