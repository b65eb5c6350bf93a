import os
import pickle
import struct
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kaldiio
import numpy as np
import pytest

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.shard import Shard
from dtk.core.weights import Weights
from dtk.io.codecs import FEATURES, INTS, MATRIX, POSTERIOR, TOKENS, VECTOR, compressed_features
from dtk.io.tables import lookup_table, read_table, table_files, write_table

_random = np.random.default_rng(0)
FEATS = {
    f"u{number}": _random.normal(size=(_random.integers(10, 20) * (5 if number < 10 else 1), 3)).astype("f4")
    for number in _random.permutation(40)
}
SOURCES = ["ark:a.ark", "scp:a.scp", "ark,s,cs:cat a.ark |", "ark:a.gz", "ark,t:a.txt", "scp:cat a.scp |"]


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for wspecifier in ("ark,scp:a.ark,a.scp", "ark:a.gz", "ark,t:a.txt"):
        write_table(wspecifier, FEATURES, FEATS.items())


def listed(entries):
    return [(key, np.asarray(value).tolist()) for key, value in entries]


@pytest.mark.parametrize("rspecifier", SOURCES)
def test_entries_come_back_in_order(rspecifier):
    assert listed(read_table(rspecifier, FEATURES)) == listed(FEATS.items())


@pytest.mark.parametrize("rspecifier", SOURCES)
def test_threads_look_up_an_unsorted_table(rspecifier):
    keys = sorted(FEATS) * 3
    with lookup_table(rspecifier, FEATURES) as table, ThreadPoolExecutor(4) as pool:
        assert all(map(np.array_equal, pool.map(table.require, keys), map(FEATS.get, keys)))
        assert table.get("absent") is None
        with pytest.raises(UnusableUtterance, match="no entry for absent"):
            table.require("absent")


@pytest.mark.parametrize("rspecifier", ["ark:big", "ark:cat big |"])
def test_lookup_memory_is_flat(rspecifier):
    write_table("ark:big", FEATURES, ((f"u{number}", np.full((500, 40), number)) for number in range(200)))
    tracemalloc.start()
    with lookup_table(rspecifier, FEATURES) as table:
        assert all(table.require(f"u{number}")[0, 0] == number for number in reversed(range(200)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < os.path.getsize("big") / 8


@pytest.mark.parametrize("count", [3, 50])
@pytest.mark.parametrize("rspecifier", SOURCES)
def test_shards_are_disjoint_complete_and_balanced(rspecifier, count):
    shards = [dict(read_table(rspecifier, FEATURES, Shard(index + 1, count))) for index in range(count)]
    assert sorted(listed(entry for shard in shards for entry in shard.items())) == sorted(
        listed(FEATS.items())
    )
    frames = [sum(map(len, shard.values())) for shard in shards]
    assert max(frames) <= np.mean(frames) + max(map(len, FEATS.values()))


def test_a_long_script_is_balanced_by_a_sample(monkeypatch):
    monkeypatch.setattr("dtk.io.scripts._SAMPLES_PER_SHARD", 5)
    write_table("ark,scp:b,b.scp", FEATURES, ((f"u{size}", np.ones((size, 9))) for size in range(1, 104)))
    first, second = (dict(read_table("scp:b.scp", FEATURES, Shard(index, 2))) for index in (1, 2))
    assert [*first, *second] == [f"u{size}" for size in range(1, 104)] and 70 <= len(first) <= 76


def test_a_script_of_some_entries_is_balanced_by_their_own_sizes():
    lengths = {"a": 10, "left out": 900, "b": 10, "c": 10, "d": 30}
    write_table("ark,scp:b,b.scp", FEATURES, ((key[0], np.ones((size, 9))) for key, size in lengths.items()))
    assert [key for key, _ in read_table("scp:grep -v ^l b.scp |", FEATURES, Shard(2, 2))] == ["d"]


@pytest.mark.parametrize("count", [2, 9])
@pytest.mark.parametrize("rspecifier", SOURCES[:4])
def test_speakers_stay_whole(rspecifier, count):
    utt2spk = {key: f"s{int(key[1:]) % 5}" for key in FEATS}
    shards = [
        [utt2spk[key] for key, _ in read_table(rspecifier, FEATURES, Shard(index + 1, count), groups=utt2spk)]
        for index in range(count)
    ]
    assert sum(map(len, shards)) == 40
    assert sum(len(set(shard)) for shard in shards) == 5
    assert sum(map(bool, shards)) == min(count, 5)


@pytest.mark.parametrize(
    ("ranges", "shape"),
    [("2:6", (5, 4)), ("2:6,1:2", (5, 2)), (":,3:3", (10, 1)), ("8:11", (2, 4))]
    + [(bad, None) for bad in ("30:50", "5:50", "6:2", "-1:2", ":,0:4", "1:2,1:2,1:2")],
)
def test_ranges(ranges, shape):
    matrix = np.arange(40).reshape(10, 4)
    write_table("ark:b", MATRIX, [("k", matrix)])
    Path("b.scp").write_text(f"k b:2[{ranges}]\n")
    if shape is None:
        with pytest.raises(DtkError, match=r"b\.scp: entry k: the range"):
            list(read_table("scp:b.scp", FEATURES))
    else:
        value = dict(read_table("scp:b.scp", FEATURES))["k"]
        assert (
            value.shape == shape and value[0, 0] == {"2:6": 8, "2:6,1:2": 9, ":,3:3": 3, "8:11": 32}[ranges]
        )


def test_paths_with_spaces_and_commas():
    os.mkdir("x, y")
    wspecifier = "ark,scp:x, y/b c.ark,x, y/b c.scp"
    write_table(wspecifier, FEATURES, FEATS.items())
    assert listed(read_table("scp:x, y/b c.scp", FEATURES)) == listed(FEATS.items())
    assert table_files(wspecifier) == [Path("x, y/b c.ark"), Path("x, y/b c.scp")]
    assert table_files("ark:-") == table_files("ark:cat a |") == table_files("ark:/dev/null") == []


def test_writing_to_the_files_that_a_script_names():
    Path("b.scp").write_text("k one file\n")
    write_table("scp,p:b.scp", INTS, [("k", [1, 2]), ("unnamed", [3])])
    assert listed(read_table("scp:b.scp", INTS)) == [("k", [1, 2])]
    with pytest.raises(DtkError, match="no file is named for unnamed"):
        write_table("scp:b.scp", INTS, [("unnamed", [3])])


def test_a_pipe_that_fails_leaves_no_output():
    entries = read_table("ark:printf 'a 1\\nb 2\\n'; exit 1 |", INTS)
    before = sorted(os.listdir())
    with pytest.raises(DtkError, match="exit 1` failed"):
        write_table("ark,scp:b.ark,b.scp", INTS, entries)
    assert sorted(os.listdir()) == before
    with pytest.raises(DtkError, match="exit 1` failed"), lookup_table("ark:echo a 1; exit 1 |", INTS):
        pass


def test_permissive_tables_pass_over_damage():
    Path("b.scp").write_text("gone nowhere\nfails false |\n" + Path("a.scp").read_text())
    assert list(dict(read_table("scp,p:b.scp", FEATURES))) == list(FEATS)
    with pytest.raises(DtkError, match=r"b\.scp: entry gone: nowhere: No such file"):
        list(read_table("scp:b.scp", FEATURES))
    assert list(dict(read_table("ark,p:head -c -5 a.ark |", FEATURES))) == list(FEATS)[:-1]
    with pytest.raises(DtkError, match="nowhere: No such file"):
        list(read_table("ark,p:nowhere", FEATURES))


def test_duplicate_keys_are_errors():
    with pytest.raises(DtkError, match="duplicate key"):
        list(read_table("ark:cat a.ark a.ark |", FEATURES))
    with pytest.raises(DtkError, match="duplicate key"), lookup_table("ark:cat a.ark a.ark |", FEATURES):
        pass
    with pytest.raises(DtkError, match="duplicate key k"):
        write_table("ark:b", INTS, [("k", [1]), ("k", [2])])


@pytest.mark.parametrize(
    "specifier", ["a.ark", "ark,x:a.ark", "t:a", "ark,scp:b", "ark,scp:b,b", "ark,scp:-,b"]
)
def test_bad_specifiers(specifier):
    with pytest.raises(DtkError):
        list(read_table(specifier, FEATURES))
    with pytest.raises(DtkError):
        write_table(specifier, FEATURES, [])


@pytest.mark.parametrize("mark", [b"", b"\0B"])
def test_nothing_is_unpickled(mark):
    Path("b").write_bytes(b"k " + mark + b"PKL" + pickle.dumps(np.ones((2, 2))))
    with pytest.raises(DtkError, match="b: entry k: expected a matrix"):
        list(read_table("ark:b", FEATURES))


@pytest.mark.parametrize("shape", [(2_000_001, 1), (1, 100_001)])
def test_features_past_the_limits_are_refused_from_the_header(shape):
    Path("b").write_bytes(b"k \0BFM " + struct.pack("<bibi", 4, shape[0], 4, shape[1]))
    with pytest.raises(DtkError, match="more than the limit"):
        list(read_table("ark:b", FEATURES))


def test_typed_text_tables():
    Path("b").write_bytes("\ufeffa\tvoila\u0300  x\r\n\r\nb\r\nc y".encode())
    assert dict(read_table("ark:b", TOKENS)) == {"a": ["voilà", "x"], "b": [], "c": ["y"]}


def test_kaldiio_loads_what_dtk_writes():
    assert listed(kaldiio.load_scp("a.scp").items()) == listed(FEATS.items())
    write_table("ark:b", compressed_features(), FEATS.items())
    assert listed(kaldiio.load_ark("b")) == listed(read_table("ark:b", FEATURES))
    assert os.path.getsize("b") < os.path.getsize("a.ark") / 2
    write_table("ark:b", INTS, [("k", [1, 2])])
    assert listed(kaldiio.load_ark("b")) == [("k", [1, 2])]


@pytest.mark.parametrize(("method", "kind"), [(2, b"CM "), (3, b"CM2 "), (5, b"CM3 ")])
def test_compressed_matrices_pass_both_ways(kaldi, method, kind):
    feats = {"vide": np.zeros((0, 0)), "voilà": FEATS["u1"], "flat": np.ones((9, 2))}
    write_table("ark:plain", FEATURES, list(feats.items())[1:])
    write_table("ark:ours", compressed_features(method), feats.items())
    kaldi(f"copy-feats --compress --compression-method={method} ark:plain ark:theirs")
    for name in ("ours", "theirs"):
        assert kind in Path(name).read_bytes()
        kaldi(f"copy-feats ark:{name} ark:copy")
        by_kaldi = dict(read_table("ark:copy", FEATURES))
        for key, value in read_table(f"ark:{name}", FEATURES):
            np.testing.assert_allclose(value, by_kaldi[key], atol=1e-5)
            np.testing.assert_allclose(value, feats[key], atol=0.05)


@pytest.mark.parametrize("form", ["ark", "ark,t"])
@pytest.mark.parametrize(
    ("program", "codec", "values"),
    [
        ("copy-matrix", MATRIX, [[[1.5, 2], [3, 4]], []]),
        ("copy-vector", VECTOR, [[1.5, 2], []]),
        ("copy-int-vector", INTS, [[], [7, -1], []]),
    ],
)
def test_kaldi_copies_tables(kaldi, form, program, codec, values):
    entries = [(f"k{number}", value) for number, value in enumerate(values)]
    write_table(f"{form},scp:b,b.scp", codec, entries)
    kaldi(f"{program} ark:b {form},scp:c,c.scp; {program} scp:b.scp {form}:d")
    for rspecifier in ("ark:c", "scp:c.scp", "ark:d"):
        assert listed(read_table(rspecifier, codec)) == entries


@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_kaldi_copies_posteriors(kaldi, form):
    entries = [("a", Weights([2, 0, 0], [5, 6, 7], [1, 0.25, -0.75])), ("b", Weights([], [], []))]
    write_table(f"{form}:b", POSTERIOR, entries)
    assert kaldi("copy-post ark:b ark,t:-").stdout == "a [ 6 0.25 7 -0.75 ] [ ] [ 5 1 ] \nb \n"
    kaldi(f"copy-post ark:b {form}:c")
    back = dict(read_table("ark:c", POSTERIOR))
    assert back["a"].frame.tolist() == [0, 0, 2] and back["a"].transition.tolist() == [6, 7, 5]
    assert back["a"].value.tolist() == [0.25, -0.75, 1] and len(back["b"].frame) == 0


def test_one_archive_may_mix_every_kind_of_matrix():
    feats = np.linspace(0, 1, 30).reshape(10, 3)
    for method in (2, 3, 5):
        write_table(f"ark:{method}", compressed_features(method), [(f"m{method}", feats)])
    write_table("ark:plain", FEATURES, [("vide", np.zeros((0, 0))), ("voilà", feats)])
    Path("mixed").write_bytes(mixed := b"".join(Path(name).read_bytes() for name in ("2", "3", "5", "plain")))
    assert all(kind in mixed for kind in (b"CM ", b"CM2 ", b"CM3 "))
    loaded = dict(read_table("ark:mixed", FEATURES))
    assert loaded.pop("vide").size == 0 and list(loaded) == ["m2", "m3", "m5", "voilà"]
    np.testing.assert_allclose(list(loaded.values()), [feats] * 4, atol=0.01)
