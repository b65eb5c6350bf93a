"""Statistics files: Kaldi archives of named double matrices, which know their model and their shards.

HMM statistics go through `write_stats` and `read_stats`; any other kind through `write_sums` and `read_sums`.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import quote, unquote

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.core.stats import Counts, Stats
from dtk.io.files import Name, open_input, open_output, shown
from dtk.io.provenance import Ledger, Part
from dtk.io.stream import Reader, Writer

_HEADER = "dtk-stats"
_VERSION = 1
_HMM = "hmm"
_STACKED = "rows/"
_TOTAL = "total/"


@dataclass(frozen=True, eq=False)
class Sums:
    """Across shards, matrices of one name add, but those named "rows/..." are stacked.

    Every shard that saw data has the same names, apart from the tallies named "total/...".
    """

    kind: str  # "hmm", "tree", "lda", ...
    fingerprint: str  # of the model that they belong to
    matrices: dict[str, Array]
    parts: tuple[Part, ...] = field(default=(), repr=False)


def write_stats(name: Name, stats: Stats, shard: Shard = Shard(), source: str = "") -> None:
    """`source` names the data, in the same words for every shard of them."""
    matrices = {_TOTAL + key: np.array([[value]]) for key, value in stats.totals.items()}
    for key, counts in stats.sides.items():
        matrices |= {f"{key}/components": counts.components, f"{key}/transitions": counts.transitions[None]}
    write_sums(name, Sums(_HMM, stats.fingerprint, matrices), shard, source)


def read_stats(name: Name, fingerprint: str | None = None) -> Stats:
    """With a model's fingerprint, refuse another model's statistics, and a shard without its fellows."""
    sums = read_sums(name, _HMM, fingerprint)
    sides, totals = {}, {}
    for key, matrix in sums.matrices.items():
        side, _, member = key.partition("/")
        if key.startswith(_TOTAL):
            totals[member] = float(matrix.sum())
        elif member == "components" and f"{side}/transitions" in sums.matrices:
            sides[side] = Counts(matrix, sums.matrices[f"{side}/transitions"].ravel())
    return Stats(sums.fingerprint, sides, totals)


def write_sums(name: Name, sums: Sums, shard: Shard = Shard(), source: str = "") -> None:
    """Write one job's sums, or those that `summed` returned."""
    matrices = {key: np.atleast_2d(np.asarray(matrix, float)) for key, matrix in sums.matrices.items()}
    parts = sums.parts or (Part(source, shard, _digest(matrices)),)
    header = {
        "version": _VERSION,
        "kind": sums.kind,
        "model": sums.fingerprint,
        "matrices": len(matrices),
        "parts": [[part.source, str(part.shard), part.digest] for part in parts],
    }
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with open_output(name) as file:
        writer = Writer(file)
        for key, matrix in ({_HEADER: text[None].astype(float)} | matrices).items():
            writer.token(quote(key))
            writer.begin()
            writer.matrix(matrix)


def read_sums(name: Name, kind: str | None = None, fingerprint: str | None = None) -> Sums:
    """With a model's fingerprint, refuse another model's statistics, and a shard without its fellows."""
    with open_input(name) as file:
        reader = Reader(file, shown(name))
        reader.binary = True
        if reader.peek_token() != _HEADER:
            raise reader.error("not a dtk statistics file")
        sums, count = _parsed_header(reader, _entry(reader)[1])
        sums.matrices.update(_entry(reader) for _ in range(count))
        if reader.peek(1):
            raise reader.error("more data follow the statistics; add files with sum-stats")
    if kind not in (None, sums.kind):
        raise DtkError(f"{shown(name)}: expected {kind} statistics, found {sums.kind!r}")
    if fingerprint is not None:
        if sums.fingerprint != fingerprint:
            raise DtkError(f"{shown(name)}: the statistics were accumulated with another model")
        ledger = Ledger()
        ledger.add(shown(name), sums.parts)
        ledger.check_complete()
    return sums


def summed(names: Sequence[Name]) -> Sums:
    """The sum of some files, read one at a time. Refuses a missing, repeated or foreign shard."""
    if not names:
        raise DtkError("there are no statistics to sum")
    ledger, parts, matrices = Ledger(), list[Part](), dict[str, Array]()
    first: tuple[str, Sums] | None = None
    for name in names:
        sums = read_sums(name)
        first = first or (shown(name), replace(sums, matrices={}))
        if cause := _difference(first[1], matrices, sums):
            raise DtkError(f"{shown(name)} does not belong with {first[0]}: {cause}")
        ledger.add(shown(name), sums.parts)
        parts += sums.parts
        for key, matrix in sums.matrices.items():
            if key not in matrices or not matrices[key].size:
                matrices[key] = matrix
            elif matrix.size and _stacks(key):
                matrices[key] = np.vstack((matrices[key], matrix))
            elif matrix.size:
                matrices[key] += matrix
        sums.matrices.clear()  # before the next file is read
    ledger.check_complete()
    return Sums(sums.kind, sums.fingerprint, matrices, tuple(parts))


def _stacks(key: str) -> bool:
    return key.startswith(_STACKED)


def _difference(first: Sums, matrices: dict[str, Array], other: Sums) -> str:
    if other.kind != first.kind:
        return f"it holds {other.kind!r} statistics, not {first.kind!r}"
    if other.fingerprint != first.fingerprint:
        return "it was accumulated with another model"
    ours, theirs = _layout(matrices), _layout(other.matrices)
    if ours and theirs and ours != theirs:
        return f"they differ in {min(ours ^ theirs)[0]!r}, so they were accumulated with other settings"
    if any(matrix.size > 1 for key, matrix in other.matrices.items() if key.startswith(_TOTAL)):
        return "a total is not one number"
    return ""


def _layout(matrices: dict[str, Array]) -> set[tuple[str, tuple[int, ...]]]:
    return {
        (key, matrix.shape[1:] if _stacks(key) else matrix.shape)
        for key, matrix in matrices.items()
        if matrix.size and not key.startswith(_TOTAL)
    }


def _digest(matrices: dict[str, Array]) -> str:
    columns = np.concatenate([np.zeros(0), *(matrices[key].sum(axis=0) for key in sorted(matrices))])
    return hashlib.sha256(columns.tobytes()).hexdigest()[:16] if columns.any() else ""


def _entry(reader: Reader) -> tuple[str, Array]:
    key = unquote(reader.token())
    reader.begin()
    matrix = reader.matrix().astype(float, copy=False)
    if matrix.size and not (matrix.min() > -1e100 and matrix.max() < 1e100):
        raise reader.error(f"{key[:40]!r} holds numbers that are huge or not finite")
    return key, matrix


def _parsed_header(reader: Reader, codes: Array) -> tuple[Sums, int]:
    """The header is JSON, a byte to each number. Returns empty sums and how many matrices follow."""
    try:
        header = json.loads(codes.clip(0, 255).astype(np.uint8).tobytes())
        if header["version"] != _VERSION:
            raise reader.error(f"the format version is {header['version']!r}, but this dtk reads {_VERSION}")
        parts = tuple(
            Part(str(data), Shard.parse(str(shard)), str(sha)) for data, shard, sha in header["parts"]
        )
        return Sums(str(header["kind"]), str(header["model"]), {}, parts), int(header["matrices"])
    except (ValueError, KeyError, TypeError):
        raise reader.error("the statistics' header is damaged") from None
