from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.io.fst import GRAPH, graph_to_bytes, read_graph, write_graph
from dtk.io.tables import lookup_table, read_table, write_table

SMALL = Graph.from_arcs([0, 1, 1], [2, 0, 1], [3, 0, 4], [5, 6, 0], [0.5, 0, -1.25], [np.inf, 0, 2], start=1)
EMPTY = Graph.from_arcs([], [], [], [], [], [], start=-1)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def same(left, right):
    return all(map(np.array_equal, astuple(left), astuple(right)))


@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_tables_of_graphs_come_back(form):
    random = np.random.default_rng(0)
    large = Graph.from_arcs(*random.integers(0, 500, (4, 3000)), random.random(3000), random.random(500))
    graphs = {"small": SMALL, "empty": EMPTY, "large": large}
    write_table(f"{form}:a", GRAPH, graphs.items())
    assert [same(graph, graphs[key]) for key, graph in read_table("ark:cat a |", GRAPH)] == [True] * 3
    with lookup_table("ark:a", GRAPH) as table:
        assert all(same(table.require(key), graph) for key, graph in graphs.items())


@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_kaldi_copies_tables_of_graphs(kaldi, form):
    write_table(f"{form}:a", GRAPH, [("a", SMALL), ("b", SMALL)])
    kaldi(f"fstcopy ark:a {form}:b")
    assert [same(graph, SMALL) for _, graph in read_table("ark:b", GRAPH)] == [True] * 2


@pytest.mark.parametrize(
    "command",
    [
        "fstprint a",
        "fstconvert --fst_type=const a",
        "fstconvert --fst_type=const --fst_align a c; cat c",
        "printf 'x 0\\ny 1\\n' > names; fstsymbols --isymbols=names --osymbols=names a",
    ],
)
def test_what_openfst_makes_is_read(kaldi, command):
    write_graph("a", SMALL)
    kaldi(f"({command}) > b")
    assert same(read_graph("b"), SMALL)


def test_kaldis_decoding_graph_survives(kaldi, shared):
    original = shared / "kaldi/an4/HCLG.fst"
    write_graph("a", read_graph(original))
    assert kaldi("fstprint a").stdout == kaldi(f"fstprint '{original}'").stdout


def test_arcs_of_infinite_cost_are_dropped(tmp_path):
    (tmp_path / "graph").write_text("0 1 1 1 Infinity\n0 1 2 2\n1\n")
    assert read_graph(tmp_path / "graph").ilabel.tolist() == [2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"0 1 -1 1\n", "negative"),
        (b"0 1 1 1 nan\n", "NaN"),
        (b"0 2000000000 1 1\n", "past the limit"),
        (b"0 1 a b\n", "expected an integer"),
        (b"0 1 1\n", "expected an FST's line"),
        (graph_to_bytes(Graph.from_arcs([0], [7], [1], [1], [0], [0])), "does not exist"),
        (graph_to_bytes(SMALL).replace(b"standard", b"log64xxx"), "standard arcs"),
    ],
)
def test_bad_graphs(content, message):
    Path("a").write_bytes(content)
    with pytest.raises(DtkError, match=f"^a: .*{message}"):
        read_graph("a")
