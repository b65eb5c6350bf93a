"""Facts of a file, whose kind is told by how it starts."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.graph.arpa import read_arpa
from dtk.hmm.topology import read_topology
from dtk.hmm.tree import read_tree
from dtk.inspection.facts import Facts, some, span
from dtk.inspection.model_facts import model_facts, topology_facts, tree_facts
from dtk.inspection.table_facts import HEAD_BYTES, archive_facts, script_facts
from dtk.inspection.tiers import textgrid_tiers
from dtk.io import openfst
from dtk.io.audio import read_audio
from dtk.io.files import open_input, read_json
from dtk.io.fst import read_graph
from dtk.io.stats import read_sums
from dtk.io.stream import Reader, reading
from dtk.io.symbols import Symbols
from dtk.io.text import numbered_lines
from dtk.io.tsv import read_tsv
from dtk.models.files import read_model


def file_facts(path: Path) -> Facts:
    with open_input(path) as file:
        head = file.read(HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    if not head:
        return {"kind": "empty file"}
    if describe := _BY_SUFFIX.get(Path(path.name.lower().removesuffix(".gz")).suffix):
        return describe(path)
    for opening, describe in _BY_OPENING.items():
        if re.match(opening, head, re.DOTALL):
            return describe(path)
    if facts := archive_facts(path):
        return facts
    if b"\0" in head:
        raise DtkError(f"{path}: neither UTF-8 text nor a binary file of a kind that dtk knows")
    return _text(path)


def _text(path: Path) -> Facts:
    lengths = [len(line.split()) for _, line in numbered_lines(path)]
    return {"kind": "text", "lines": len(lengths), "fields in a line": span(lengths)}


def json_facts(record: object) -> Facts:
    """A record's members, with lists cut short."""
    members = record if isinstance(record, dict) else {"value": record}
    return {
        name: json_facts(value)
        if isinstance(value, dict)
        else some(value)
        if isinstance(value, list)
        else value
        for name, value in members.items()
    }


def _graph(path: Path) -> Facts:
    graph = read_graph(path)
    return {
        "kind": "FST",
        "states": graph.num_states,
        "final states": np.isfinite(graph.final).sum(),
        "arcs": graph.num_arcs,
        "arcs with no input": (graph.ilabel == 0).sum(),
        "input labels": span(graph.ilabel),
        "output labels": span(graph.olabel),
    }


def _statistics(path: Path) -> Facts:
    sums = read_sums(path)
    totals = {name: each.sum() for name, each in sums.matrices.items() if name.startswith("total/")}
    return {
        "kind": f"{sums.kind} statistics",
        "model's fingerprint": sums.fingerprint or "none",
        "shards": some([part.shard for part in sums.parts]),
        **{name.removeprefix("total/"): total for name, total in totals.items()},
        "matrices": {name: _shape(each) for name, each in sums.matrices.items() if name not in totals},
    }


def _array(kind: str, read: Callable[[Reader], Array], path: Path) -> Facts:
    with reading(path) as reader:
        array = read(reader)
        if reader.peek_token():  # as in Kaldi's accumulators
            raise reader.error(f"more data follow a {kind}, so this is not a kind of file that dtk knows")
    return {"kind": kind, "size": _shape(array), "values": span(array)}


def _shape(array: Array) -> str:
    return " by ".join(f"{size:,}" for size in array.shape)


def _arpa(path: Path) -> Facts:
    model = read_arpa(path)
    counts = sorted(Counter(map(len, model.log_probs)).items())
    return {"kind": "ARPA language model", "order": model.order} | {
        f"{n}-grams": count for n, count in counts
    }


def _audio(path: Path) -> Facts:
    audio = read_audio(path)
    return {
        "kind": "audio",
        "seconds": audio.duration,
        "rate in Hz": audio.rate,
        "channels": audio.samples.shape[1],
        "samples, of 32,768": span(audio.samples),
    }


def _textgrid(path: Path) -> Facts:
    labels = {name: some([label for *_, label in spans]) for name, spans in textgrid_tiers(path).items()}
    return {"kind": "TextGrid", "labels by tier": labels}


def _tsv(path: Path) -> Facts:
    rows = read_tsv(path)
    return {"kind": "tab-separated table", "rows": len(rows), "columns": some(rows[0] if rows else ())}


_BY_SUFFIX: dict[str, Callable[[Path], Facts]] = {
    ".scp": script_facts,
    ".textgrid": _textgrid,
    ".tsv": _tsv,
    ".json": lambda path: {"kind": "JSON", "content": json_facts(read_json(path))},
    ".fst": _graph,
    ".int": _text,  # A lang folder's rows of ids would pass for archives.
    ".mp3": _audio,
}
_OBJECT = rb"(\0B|\s*)"
_BY_OPENING: dict[bytes, Callable[[Path], Facts]] = {
    _OBJECT + b"<TransitionModel>": lambda path: model_facts(read_model(path)),
    _OBJECT + b"ContextDependency ": lambda path: tree_facts(read_tree(path)),
    _OBJECT + b"<Topology>": lambda path: topology_facts(read_topology(path)),
    re.escape(openfst.MAGIC): _graph,
    b"dtk-stats \0": _statistics,
    rb"\0B[FD]V|\s*\[ [-+.\de ]+\]\s*\Z": partial(_array, "vector", Reader.vector),
    rb"\0B[FDC]M|\s*\[\s": partial(_array, "matrix", Reader.matrix),
    rb"RIFF.{4}WAVE|fLaC[\0\x80]|OggS\0|NIST_1A\n|FORM.{4}AIF": _audio,
    rb"<eps>[ \t]+0\s": lambda path: {"kind": "symbol table", "symbols": some(Symbols.read(path))},
    rb"([^\0]*\n)?\\data\\\s": _arpa,
}
