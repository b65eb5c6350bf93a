from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.core.stats import Counts, Stats
from dtk.io.stats import Sums, read_stats, read_sums, write_stats, write_sums
from dtk.stages.ml.sum_stats import sum_stats
from tests.models.test_files import damaged


def job(seed):
    rng = np.random.default_rng(seed)
    return Stats(
        "model", {"ml": Counts(rng.random((4, 3)), rng.random(5))}, {"frames": 10.0, f"tally {seed}": 1}
    )


@pytest.fixture(autouse=True)
def shards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index, name in enumerate("abc", 1):
        write_stats(name, job(index), Shard(index, 3), "ark:feats")


def test_shards_add_in_any_order():
    sum_stats("sum", "c", "a", "b")
    total, expected = read_stats("sum", "model"), job(1) + job(2) + job(3)
    assert total.totals == expected.totals
    assert_allclose(total.sides["ml"].components, expected.sides["ml"].components)
    assert_allclose(total.sides["ml"].transitions, expected.sides["ml"].transitions)


def test_empty_shards_and_data_split_beforehand():
    nothing = Stats("model", {}, {"frames": 0})
    write_stats("a", nothing, Shard(1, 3), "ark:feats")
    for name, stats in zip("wxyz", [nothing, nothing, job(4), job(5)]):
        write_stats(name, stats, source="ark:-")
    sum_stats("sum", *"abcwxyz")
    assert read_stats("sum", "model").totals["frames"] == 40


@pytest.mark.parametrize(
    ("arguments", "names", "message"),
    [
        ((job(2),), "ac", "missing shard 2/3 of ark:feats"),
        ((job(2), Shard(2, 3), "ark:feats"), "abxc", "x repeats shard 2/3 of b"),
        ((job(2),), "xx", "x repeats the statistics of x"),
        ((job(2), Shard(2, 4), "ark:feats"), "axc", "x is shard 2/4, but a is from a split into 3"),
        ((job(2), Shard(2, 3), "ark:other"), "axc", "missing shard 2/3.*x is of other data, ark:other"),
        ((job(2), Shard(1, 10**12), "ark:other"), "x", "missing shard 2/.* more"),
        ((replace(job(2), fingerprint="other"),), "axc", "x does not belong with a.*another model"),
        ((replace(job(2), sides={"num": job(2).sides["ml"]}),), "axc", "x does not belong.*other settings"),
    ],
)
def test_wrong_sets_are_refused(arguments, names, message, tmp_path):
    write_stats("x", *arguments)
    with pytest.raises(DtkError, match=message):
        sum_stats("sum", *names)
    assert not (tmp_path / "sum").exists()


def test_a_sum_remembers_its_parts():
    sum_stats("sum", *"abc")
    with pytest.raises(DtkError, match="b repeats shard 2/3 of sum"):
        sum_stats("again", "sum", "b")


def test_an_update_needs_its_own_model_and_every_shard():
    with pytest.raises(DtkError, match=r"a: .* another model"):
        read_stats("a", "other")
    with pytest.raises(DtkError, match="missing shard 2/3, 3/3"):
        read_stats("a", "model")


def test_other_kinds_add_and_stack():
    for index, name in enumerate("xy", 1):
        matrices = {"scatter": np.eye(2) * index, "rows/events": np.full((index, 3), index)}
        write_sums(name, Sums("tree", "model", matrices), Shard(index, 2))
    sum_stats("sum", "x", "y")
    matrices = read_sums("sum", "tree", "model").matrices
    assert_array_equal(matrices["scatter"], 3 * np.eye(2))
    assert_array_equal(matrices["rows/events"][:, 0], [1, 2, 2])
    with pytest.raises(DtkError, match="expected hmm statistics, found 'tree'"):
        read_stats("sum")
    with pytest.raises(DtkError, match="holds 'tree' statistics"):
        sum_stats("both", "a", "sum")


def test_it_is_an_ordinary_archive(kaldi):
    import kaldiio

    assert "ml/components" in kaldi("copy-matrix ark:a ark,t:-").stdout
    assert_array_equal(dict(kaldiio.load_ark("a"))["ml/components"], job(1).sides["ml"].components)


def test_a_shard_cut_anywhere_is_named(tmp_path):
    data = (tmp_path / "b").read_bytes()
    for size in [*range(0, len(data), 37), *range(len(data) - 260, len(data))]:
        (tmp_path / "b").write_bytes(data[:size])
        with pytest.raises(DtkError, match=r"^b: "):
            sum_stats("sum", *"abc")


@pytest.mark.filterwarnings("error")
def test_damage_gives_an_error_or_finite_sums(tmp_path):
    for data in damaged((tmp_path / "b").read_bytes(), 600):
        (tmp_path / "b").write_bytes(data)
        with suppress(DtkError):
            sum_stats("sum", *"abc")
            assert np.isfinite(read_stats("sum", "model").sides["ml"].components).all()
