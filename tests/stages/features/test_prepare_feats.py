import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.feat.pipeline import UNCHANGED, Pipeline, add_deltas, splice
from dtk.io.codecs import FEATURES, MATRIX
from dtk.io.stream import write_matrix
from dtk.io.tables import read_table, write_table
from dtk.stages.features.compute_cmvn_stats import compute_cmvn_stats
from dtk.stages.features.copy_feats import copy_feats
from dtk.stages.features.prepare_feats import prepare_feats
from dtk.stages.utterances import Job
from tests.sounds import assert_same_tables, load

LENGTHS = {"a": 30, "b": 1, "c": 12, "d": 20}


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    feats = {key: random.normal(5, 3, (length, 3)) for key, length in LENGTHS.items()}
    write_table("ark,scp:raw.ark,raw.scp", FEATURES, feats.items())
    (tmp_path / "utt2spk").write_text("a s2\nb s21\nc s2\nd s21\n")
    (tmp_path / "spk2utt").write_text("s2 a c\ns21 b d\n")
    write_matrix("global.mat", random.normal(size=(4, 12)))
    write_table("ark:trans.ark", MATRIX, [(speaker, random.normal(size=(4, 5))) for speaker in ("s2", "s21")])
    return feats


def prepared(source="scp:raw.scp", utt2spk="utt2spk", **options):
    prepare_feats(source, "ark:out.ark", utt2spk=utt2spk, **options)
    return load("ark:out.ark")


@pytest.mark.parametrize(
    ("options", "cmvn", "rest"),
    [
        ({}, "", "add-deltas"),
        ({"pipeline": Pipeline(norm_vars=True)}, "--norm-vars", "add-deltas"),
        (
            {"pipeline": Pipeline(norm_means=False, delta_order=3, delta_window=1, right_context=1)},
            "--norm-means=false",
            "add-deltas --delta-order=3 --delta-window=1 ark:- ark:- |"
            "splice-feats --left-context=0 --right-context=1",
        ),
        (
            {
                "pipeline": Pipeline(delta_order=0, left_context=2, right_context=1),
                "transform": "global.mat",
                "speaker_transforms": "ark:trans.ark",
            },
            "",
            "splice-feats --left-context=2 --right-context=1 ark:- ark:- |"
            "transform-feats global.mat ark:- ark:- |"
            "transform-feats --utt2spk=ark:utt2spk ark:trans.ark",
        ),
    ],
)
def test_equal_to_kaldis_pipe(kaldi, options, cmvn, rest):
    kaldi("compute-cmvn-stats --spk2utt=ark:spk2utt scp:raw.scp ark:k.cmvn")
    kaldi(f"apply-cmvn {cmvn} --utt2spk=ark:utt2spk ark:k.cmvn scp:raw.scp ark:- | {rest} ark:- ark:k.ark")
    assert_same_tables(prepared(**options), load("ark:k.ark"), 1e-4)
    assert_same_tables(prepared(cmvn="ark:k.cmvn", **options), load("ark:k.ark"), 1e-4)


def test_deltas_of_a_parabola_and_spliced_edges():
    time = np.arange(20, dtype=np.float32)[:, None]
    expected = np.hstack((time**2, 2 * time, 2 + 0 * time))
    np.testing.assert_allclose(add_deltas(time**2, 2, 2)[4:-4], expected[4:-4], atol=1e-4)
    assert splice(time[:3], 1, 1).tolist() == [[0, 0, 1], [0, 1, 2], [1, 2, 2]]


def test_means_are_by_speaker_or_by_utterance_or_as_given(corpus):
    by_speaker, alone = prepared(), prepared(utt2spk=None)
    mean = np.vstack((corpus["a"], corpus["c"])).mean(axis=0)
    np.testing.assert_allclose(by_speaker["a"][:, :3], corpus["a"] - mean, atol=1e-5)
    np.testing.assert_allclose(alone["a"][:, :3], corpus["a"] - corpus["a"].mean(axis=0), atol=1e-5)
    for speakers in ({"utt2spk": "utt2spk"}, {"spk2utt": "ark:spk2utt"}):
        compute_cmvn_stats("scp:raw.scp", "ark:cmvn.ark", **speakers)
        assert dict(read_table("ark:cmvn.ark", MATRIX))["s2"][0, -1] == 42
        write_table("ark:a.ark", FEATURES, [("a", corpus["a"])])
        assert_same_tables(prepared("ark:a.ark", cmvn="ark:cmvn.ark"), {"a": by_speaker["a"]})


@pytest.mark.parametrize("source", ["scp:raw.scp", "ark:raw.ark", "ark:cat raw.ark |"])
def test_shards_hold_whole_speakers(source):
    shards = [prepared(source, job=Job(Shard(index, 3))) for index in (1, 2, 3)]
    assert sorted(map(list, shards)) == [[], ["a", "c"], ["b", "d"]]
    assert_same_tables(shards[0] | shards[1] | shards[2], prepared())


def test_a_nan_is_left_out_of_its_speakers_mean_and_a_constant_stays_finite(corpus, caplog):
    corpus["a"][7, 1], corpus["c"][:, 0] = np.nan, 4
    write_table("ark:bad.ark", FEATURES, corpus.items())
    feats = prepared("ark:bad.ark", pipeline=Pipeline(norm_vars=True))
    assert list(feats) == ["b", "c", "d"] and "skipped a: frame 7" in caplog.text
    np.testing.assert_allclose(feats["c"][:, :3].std(axis=0), [0, 1, 1], atol=1e-5)


def test_transforms_are_linear_or_affine_and_must_fit(corpus):
    write_matrix("affine.mat", np.array([[2.0, 0, 0, 10]]))
    feats = prepared(pipeline=UNCHANGED, transform="affine.mat")
    np.testing.assert_allclose(feats["a"], 2 * corpus["a"][:, :1] + 10, atol=1e-5)
    with pytest.raises(DtkError, match="a: a transform with 12 columns does not fit features of dimension 9"):
        prepared(transform="global.mat")
    write_matrix("broken.mat", np.full((1, 9), np.nan))
    with pytest.raises(DtkError, match="not finite"):
        prepared(transform="broken.mat")


def test_copies_are_exact_unless_compressed(tmp_path):
    sizes = set()
    for options, tolerance in (
        ({}, 0),
        ({"compress": True}, 0.2),
        ({"compress": True, "compression_method": 3}, 0.01),
    ):
        copy_feats("scp:raw.scp", "ark:copy.ark", **options)
        assert_same_tables(load("ark:copy.ark"), load("scp:raw.scp"), tolerance)
        sizes.add((tmp_path / "copy.ark").stat().st_size)
    assert len(sizes) == 3
