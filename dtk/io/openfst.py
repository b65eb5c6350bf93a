"""What graphs and lattices share: OpenFst's binary header, and Kaldi's text form."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from dtk.io.limits import MAX_OBJECT_BYTES, MAX_TEXT_STATES
from dtk.io.stream import Reader

MAGIC = struct.pack("<i", 2125659606)
_NUMBERS = struct.Struct("<iiQqqq")  # version, flags, properties, start, states, arcs
_SYMBOL_TABLE_FLAGS = (1, 2)
_ALIGNED_FLAG = 4
_VECTOR_VERSION = 2
_EXPANDED_AND_MUTABLE = 3  # OpenFst works out all other properties when it needs them.


class Header(NamedTuple):
    layout: str  # "vector" or "const"
    arc_type: str
    aligned: bool
    start: int
    num_states: int
    num_arcs: int  # of a const FST


def is_binary(reader: Reader) -> bool:
    return reader.peek(1) == MAGIC[:1]


def read_header(reader: Reader) -> Header:
    if reader.take(4) != MAGIC:
        raise reader.error("not an OpenFst file")
    layout, arc_type = _read_string(reader), _read_string(reader)
    version, flags, _, start, num_states, num_arcs = _NUMBERS.unpack(reader.take(_NUMBERS.size))
    if not (0 <= num_states <= MAX_OBJECT_BYTES // 12 and -1 <= start < num_states):
        raise reader.error(
            f"an FST of {num_states:,} states that starts at {start} is damaged or past the limit"
        )
    for flag in _SYMBOL_TABLE_FLAGS:
        if flags & flag:
            _skip_symbol_table(reader)
    return Header(layout, arc_type, bool(flags & _ALIGNED_FLAG) or version == 1, start, num_states, num_arcs)


def vector_header(arc_type: str, start: int, num_states: int) -> bytes:
    names = b"".join(struct.pack("<i", len(name)) + name.encode() for name in ("vector", arc_type))
    return MAGIC + names + _NUMBERS.pack(_VECTOR_VERSION, 0, _EXPANDED_AND_MUTABLE, start, num_states, 0)


def text_rows(reader: Reader) -> Iterator[list[bytes]]:
    """The fields of each line. In a table, they start below the key and end at a blank line."""
    if reader.binary:
        raise reader.error(f"expected a graph or lattice, found {reader.peek_token()[:20]!r}")
    if reader.in_archive and (rest := reader.line().strip()):
        raise reader.error(f"expected a graph or lattice, found {rest[:20].decode(errors='replace')!r}")
    while reader.peek(1):
        if fields := reader.line().split():
            yield fields
        elif reader.in_archive:
            return
    if reader.in_archive:
        raise reader.error("the data ends too early: no blank line follows the last arc")


def count_states(reader: Reader, states: list[int]) -> int:
    """How many states a text FST has, given all that it mentions."""
    for state in (min(states, default=0), max(states, default=0)):
        if not 0 <= state < MAX_TEXT_STATES:
            raise reader.error(f"state {state} is negative or past the limit of {MAX_TEXT_STATES:,}")
    return max(states, default=-1) + 1


def _read_string(reader: Reader) -> str:
    return reader.take(int.from_bytes(reader.take(4), "little", signed=True)).decode(errors="replace")


def _skip_symbol_table(reader: Reader) -> None:
    reader.take(4)
    _read_string(reader)
    for _ in range(struct.unpack("<8xq", reader.take(16))[0]):
        _read_string(reader)
        reader.take(8)
