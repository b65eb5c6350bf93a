"""Facts of archives and script files. The first value's bytes tell what a table holds."""

import re
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dtk.core.arrays import Array
from dtk.core.shard import Shard
from dtk.inspection.facts import Facts, sizes, some, span
from dtk.io import codecs, openfst
from dtk.io.archives import archive_reader, read_archive
from dtk.io.files import file_behind, open_input, split_offset
from dtk.io.fst import GRAPH
from dtk.io.lattices import LATTICE
from dtk.io.limits import MAX_FRAMES
from dtk.io.recordings import AUDIO_FILE
from dtk.io.scripts import Script, split_range
from dtk.io.stream import Reader
from dtk.io.text import read_script

HEAD_BYTES = 1 << 16
_KEY = re.compile(rb"\s*[^\0- ]+[ \t]")


@dataclass(frozen=True)
class Content:
    name: str
    opening: bytes  # a pattern for how a value starts
    codec: codecs.Codec[Any]
    counts: Callable[[Any], dict[str, int]]  # these add up over the entries
    numbers: Callable[[Any], Array] | None = None  # whose range is of interest


_BINARY_FST = re.escape(openfst.MAGIC)
_TEXT_FST = rb"\s*\n\d+[ \t]"
_POSTERIORS = Content(
    "posteriors",
    rb" *\[ [-+.\de ]*\] *\[",
    codecs.POSTERIOR,
    lambda weights: {"frames": weights.frame.max(initial=-1) + 1, "weights": len(weights.value)},
    lambda weights: weights.value,
)
_CONTENTS = (
    Content(
        "lattices",
        _BINARY_FST + rb".{14}(compact)?lattice|" + _TEXT_FST + rb"[\s\d]*+[-+.\de]*,",
        LATTICE,
        lambda lattice: {"frames": lattice.num_frames, "nodes": lattice.num_nodes, "arcs": lattice.num_arcs},
    ),
    Content(
        "graphs",
        _BINARY_FST + b"|" + _TEXT_FST,
        GRAPH,
        lambda graph: {"states": graph.num_states, "arcs": graph.num_arcs},
    ),
    Content(
        "matrices",
        rb"\0B[FDC]M| *\[\s*[\n\]]",
        codecs.MATRIX,
        lambda matrix: {"rows": len(matrix)},
        np.asarray,
    ),
    _POSTERIORS,
    Content(
        "vectors", rb"\0B[FD]V| *\[ +[-\d]", codecs.VECTOR, lambda vector: {"length": len(vector)}, np.asarray
    ),
    Content(
        "integer vectors, such as alignments",
        rb"\0B\x04| *\d[- \t\d\r]*+(\n\S*+[- \t\d\r]*+)*+\Z",
        codecs.INTS,
        lambda vector: {"length": len(vector)},
        np.asarray,
    ),
    Content("WAV recordings", b"RIFF", AUDIO_FILE, lambda wav: {"bytes": len(wav)}),
)


def archive_facts(path: Path) -> Facts | None:
    """None if the file does not start as an archive does."""
    with open_input(path) as file:
        reader = archive_reader(file, str(path))
        if not (key := _KEY.match(reader.peek(HEAD_BYTES))):
            return None
        reader.take(key.end())
        content = _content(reader)
    if not content:
        return None
    entries = read_archive(path, content.codec, Shard(), None, permissive=False)
    return {"kind": f"archive of {content.name}"} | _summary(content, entries)


def script_facts(path: Path) -> Facts:
    """A script file that names any command is only counted, as looking at a file must not run it."""
    places = read_script(path)
    locations = [split_range(place)[0] for place in places.values()]
    files = list(map(file_behind, locations))
    distinct = dict.fromkeys(filter(None, files))
    facts: Facts = {"kind": "script file", "entries": some(places), "files": len(distinct)}
    if missing := [file for file in distinct if not file.is_file()]:
        facts["missing files"] = some(missing)
    if None in files:
        facts["commands, not run"] = files.count(None)
    if missing or None in files or not places:
        return facts
    with open_input(locations[0]) as file:
        content = _content(archive_reader(file, locations[0]))
    if not content or (content.codec is AUDIO_FILE and split_offset(locations[0])[1] is None):
        return facts
    with closing(Script(str(path), content.codec, places)) as script:
        summary = _summary(content, ((key, script.load(key)) for key in places))
    return facts | {"kind": f"script file of {content.name}"} | summary


def _content(reader: Reader) -> Content | None:
    head = reader.peek(HEAD_BYTES)
    if head.startswith(b"\0B\x04"):
        # Both start with a length, but only in a posterior do more numbers follow that many.
        end = 7 + 5 * min(int.from_bytes(head[3:7], "little"), MAX_FRAMES)
        if reader.peek(end + 1)[end:] == b"\x04":
            return _POSTERIORS
    return next((each for each in _CONTENTS if re.match(each.opening, head, re.DOTALL)), None)


def _summary(content: Content, entries: Iterable[tuple[str, Any]]) -> Facts:
    keys, counts, widths, extremes, not_finite = [], [], set[int](), list[float](), []
    for key, value in entries:
        keys.append(key)
        counts.append(content.counts(value))
        if content.numbers and (numbers := content.numbers(value)).size:
            widths.update(numbers.shape[1:])
            if np.isfinite(ends := (numbers.min(), numbers.max())).all():
                extremes += ends
            else:
                not_finite.append(key)
    facts: Facts = {"entries": some(keys)} | {
        name: sizes([each[name] for each in counts]) for name in counts[0]
    }
    if widths:
        facts["columns"] = span(list(widths))
    if extremes:
        facts["values"] = span(extremes)
    if not_finite:
        facts["with NaN or infinity"] = some(not_finite)
    return facts
