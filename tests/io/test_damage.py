"""Whatever is wrong with an archive, reading it gives sound values or a one-line error."""

import io
import tracemalloc

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.core.lattice import Lattice
from dtk.core.weights import Weights
from dtk.io import codecs
from dtk.io.archives import IndexedArchive, archive_reader
from dtk.io.fst import GRAPH
from dtk.io.lattices import LATTICE
from dtk.io.tables import lookup_table, read_table, write_table

MATRIX = np.arange(18.0).reshape(9, 2)
SAMPLES = {
    "features": (codecs.FEATURES, MATRIX),
    **{f"compressed {method}": (codecs.compressed_features(method), MATRIX) for method in (2, 3, 5)},
    "vector": (codecs.VECTOR, MATRIX[0]),
    "ints": (codecs.INTS, [11, 12, 13]),
    "posterior": (codecs.POSTERIOR, Weights([0, 0, 1], [1, 2, 3], [0.5, 0.5, 1])),
    "graph": (GRAPH, Graph.from_arcs([0, 0, 1], [1, 2, 2], [1, 2, 3], [4, 0, 5], [1, 2, 3], [np.inf, 1, 0])),
    "lattice": (
        LATTICE,
        Lattice([0, 1, 2], [0, 0, 1], [1, 2, 2], [1, 2, 0], [1, 2, 3], [4, 5, 6], [0, 1, 3, 4], [7, 8, 9, 7]),
    ),
}
pytestmark = [
    pytest.mark.parametrize("form", ["ark", "ark,t"]),
    pytest.mark.parametrize("kind", SAMPLES),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]


def test_an_archive_cut_inside_an_entry_is_an_error(tmp_path, kind, form):
    codec, value = SAMPLES[kind]
    path = tmp_path / "cut"
    write_table(f"{form}:{path}", codec, [("k", value)])
    whole = path.read_bytes()
    for size in range(1, len(whole) - whole.endswith(b"]\n")):
        path.write_bytes(whole[:size])
        with pytest.raises(DtkError, match="cut: entry k: "):
            list(read_table(f"ark:{path}", codec))
        with pytest.raises(DtkError, match="cut: entry k: "), lookup_table(f"ark:{path}", codec) as table:
            table.get("k")


def test_random_damage(tmp_path, kind, form):
    codec, value = SAMPLES[kind]
    write_table(f"{form}:{tmp_path}/a", codec, [("a", value), ("b", value)])
    assert len(list(read_table(f"ark:{tmp_path}/a", codec))) == 2
    whole = (tmp_path / "a").read_bytes()
    random = np.random.default_rng(0)
    patches = [
        b"\xff\xff\xff\x7f",
        b"\xff\xff\xff\xff",
        b"\0\0\0\0",
        b"\0\0\0\x08",
        b"\1",
        b"\2",
        b" ",
        b"\n",
    ]
    patches += [b"-", b"1e99", b"99999999999", b",", b"]", b""]
    tracemalloc.start()
    try:
        for _ in range(250):
            data = bytearray(whole)
            for place in random.integers(len(data), size=random.integers(1, 3)):
                patch = patches[random.integers(len(patches))] if random.random() < 0.7 else random.bytes(1)
                data[place : place + max(1, len(patch))] = patch
            try:
                archive = IndexedArchive(archive_reader(io.BytesIO(data), "a"), codec, permissive=False)
                for key in archive.places:
                    assert_safe(archive.load(key))
            except DtkError as error:
                assert str(error).startswith("a: ") and "\n" not in str(error)
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()


def assert_safe(value):
    if isinstance(value, Graph):
        assert ((value.dest >= 0) & (value.dest < value.num_states)).all()
        assert value.offsets[-1] == value.num_arcs and np.isfinite(value.cost).all()
    if isinstance(value, Lattice):
        assert (value.source < value.dest).all() and (value.dest < value.num_nodes).all()
        assert (value.frames < value.num_frames).all() and (value.transitions > 0).all()
        assert np.isfinite(value.costs(1.0)).all()
