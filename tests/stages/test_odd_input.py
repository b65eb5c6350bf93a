"""Awkward data and settings, through the stages from audio to words."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.feat.options import MfccOptions
from dtk.feat.pipeline import Pipeline
from dtk.hmm.forced import Forcing
from dtk.infer.search import Beams
from dtk.io.codecs import FEATURES, INTS
from dtk.io.tables import write_table
from dtk.models.files import read_hmm, write_model
from dtk.models.recogniser import Decoding
from dtk.stages.decoding.decode import decode
from dtk.stages.features.compute_mfcc import compute_mfcc
from dtk.stages.features.prepare_feats import prepare_feats
from dtk.stages.graphs.compile_train_graphs import compile_train_graphs
from dtk.stages.graphs.prepare_lang import prepare_lang
from dtk.stages.ml.acc_ali import acc_ali
from dtk.stages.ml.acc_ml import acc_ml
from dtk.stages.ml.ali_to_phones import ali_to_phones
from dtk.stages.ml.init_mono import init_mono
from dtk.stages.ml.sum_stats import sum_stats
from dtk.stages.ml.update_ml import update_ml
from dtk.stages.utterances import Job
from dtk.update.ml import Ml
from tests.sounds import load, sound, wav_table
from tests.update.toy import gaussian_hmm, transitions_for


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flat_start(rate=16000, **recordings):
    """raw, feats, lang, tree, 0.mdl and graphs, where each recording says one word."""
    options = MfccOptions(sample_frequency=rate, dither=0)
    compute_mfcc(wav_table(Path.cwd(), rate, **recordings), "ark:raw", options=options)
    prepare_feats("ark:raw", "ark:feats")
    Path("lexicon").write_text("up a b\n")
    Path("text").write_text("".join(f"{key} up\n" for key in recordings))
    prepare_lang("lexicon", "lang")
    init_mono("lang", "ark:feats", ".")
    compile_train_graphs("lang", "tree", "0.mdl", "text", "ark:graphs")


@pytest.mark.parametrize("count", [1, 2, 5])
def test_any_sharding_gives_the_pooled_mean_and_variance(count):
    write_model("0.mdl", gaussian_hmm(transitions_for(1, 1), [[0]], [[1]]))
    write_table("ark:feats", FEATURES, [("a", [[0], [2]]), ("b", [[10], [12]])])
    write_table("ark:ali", INTS, [("a", [2, 1]), ("b", [2, 1])])
    for index in range(1, count + 1):
        acc_ali("0.mdl", "ark:feats", "ark:ali", f"{index}.stats", job=Job(Shard(index, count)))
    sum_stats("sum", *map(str, Path().glob("*.stats")))
    update_ml("0.mdl", "sum", "1.mdl")
    np.testing.assert_allclose(read_hmm("1.mdl").mixtures.parameters, [[6, 26]], rtol=1e-6)


@pytest.mark.parametrize("first", [sound(), np.zeros(16000)], ids=["sound", "silence"])
def test_digital_silence_is_floored_and_a_nan_is_left_out(first, caplog):
    flat_start(a=first, b=np.zeros(16000), c=np.zeros(16000))
    feats = load("ark:feats")
    feats["c"][7, 3] = np.nan
    write_table("ark:spoilt", FEATURES, feats.items())
    for number in range(2):
        acc_ml(f"{number}.mdl", "ark:graphs", "ark:spoilt", "stats")
        update_ml(f"{number}.mdl", "stats", f"{number + 1}.mdl")
    means, variances = read_hmm("2.mdl").gaussians()
    floor = 0.99 * Ml.variance_floor * np.vstack((feats["a"], feats["b"])).var(axis=0)
    assert np.isfinite(means).all() and (variances > floor).all()
    assert "skipped c: frame 7 holds the value nan" in caplog.text


def test_silence_can_start_from_the_quiet_frames():
    flat_start(a=np.concatenate((sound(), sound() // 100)))
    flat = read_hmm("0.mdl").gaussians()[0][:, 0]
    init_mono("lang", "ark:feats", ".", quiet_silence=True)
    levels = read_hmm("0.mdl").gaussians()[0][:, 0]
    assert np.ptp(flat) == 0 and levels[0] < levels[-1] - 1


@pytest.mark.parametrize(
    ("num_ceps", "norm_vars", "setting"), [(12, False, "--num-ceps=12"), (13, True, "--norm-vars=true")]
)
def test_decoding_refuses_other_features_before_reading_the_graph(num_ceps, norm_vars, setting):
    flat_start(a=sound())
    compute_mfcc("scp:wav.scp", "ark:raw", options=MfccOptions(num_ceps=num_ceps))
    prepare_feats("ark:raw", "ark:other", pipeline=Pipeline(norm_vars=norm_vars))
    with pytest.raises(DtkError, match=setting):
        decode("0.mdl", "no.fst", "ark:other", "ark:words")
    assert not Path("words").exists()


def test_phone_times_follow_the_true_frame_shift():
    flat_start(22050, a=sound(rate=22050))
    transitions = read_hmm("0.mdl").transitions
    leaving = np.flatnonzero(transitions.is_final)[0]
    write_table("ark:ali", INTS, [("a", [leaving, *[transitions.self_loops[leaving]] * 6013, leaving])])

    def last_start(**options):
        ali_to_phones("0.mdl", "ark:ali", "ctm", ctm_output=True, **options)
        return float(Path("ctm").read_text().split()[-3])

    assert last_start() == pytest.approx(60, abs=0.01)
    assert last_start(frame_shift=0.02) == pytest.approx(120.28)


def test_kaldis_locale_changes_nothing(dtk):
    wav_table(Path("déjà vu"), voilà=sound(), Z=sound(seed=1), a=sound(seed=2))
    outputs = []
    for locale in ("C", "C.UTF-8"):
        words = "compute-mfcc", "scp:déjà vu/wav.scp", "ark,scp:é.ark,é.scp"
        dtk(*words, env=os.environ | {"LC_ALL": locale})
        outputs.append([Path(name).read_bytes() for name in ("é.ark", "é.scp")])
    assert outputs[0] == outputs[1] and list(load("scp:é.scp")) == ["voilà", "Z", "a"]


def test_a_model_is_not_written_to_a_specifier():
    with pytest.raises(DtkError, match="not a table"):
        write_model("ark:0.mdl", gaussian_hmm(transitions_for(1, 1), [[0]], [[1]]))
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("settings", "name", "value"),
    [
        (Job(), "max_skipped", -1),
        (Job(), "num_threads", 0),
        (Forcing(), "acoustic_scale", -1),
        (Forcing(), "self_loop_scale", np.inf),
        (Decoding(), "acoustic_scale", 0),
        (Beams(), "beam", 0),
        (MfccOptions(), "dither", -1),
    ],
)
def test_an_impossible_setting_is_refused_by_name(settings, name, value):
    with pytest.raises(DtkError, match=f"--{name.replace('_', '-')} .*must be"):
        replace(settings, **{name: value})


@pytest.mark.parametrize("option", ["--verbose=2", "--word-symbol-table=words.txt"])
def test_kaldis_logging_options_are_explained(dtk, option):
    assert f"leave out {option.partition('=')[0]}: " in dtk("latgen", option, *"abcd", fails=True).stderr
