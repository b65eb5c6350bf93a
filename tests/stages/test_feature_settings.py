from pathlib import Path

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.feat.extract import extract
from dtk.feat.options import MfccOptions
from dtk.feat.pipeline import Pipeline
from dtk.io.audio import read_audio
from dtk.io.codecs import FEATURES
from dtk.io.tables import write_table
from dtk.stages.feature_settings import check_features, model_settings, record_features, table_settings
from dtk.stages.features.compute_mfcc import compute_mfcc
from dtk.stages.features.copy_feats import copy_feats
from dtk.stages.features.prepare_feats import prepare_feats
from tests.sounds import load, sound, wav_table


def features(name, pipeline=Pipeline(), **options):
    compute_mfcc("scp:wav.scp", "ark:raw.ark", options=MfccOptions(**options))
    prepare_feats("ark:raw.ark", f"ark,scp:{name}.ark,{name}.scp", pipeline=pipeline)
    return f"scp:{name}.scp"


@pytest.fixture(autouse=True)
def trained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wav_table(tmp_path, a=sound())
    record_features(features("train"), tmp_path)


def test_a_mismatch_names_the_setting():
    check_features("final.mdl", features("same", dither=0, allow_upsample=True, num_mel_bins=23))
    for changes, message in (
        ({"num_ceps": 12}, "--num-ceps=13.*--num-ceps=12"),
        ({"pipeline": Pipeline(norm_vars=True)}, "--norm-vars=false.*--norm-vars=true"),
    ):
        copy_feats(features("test", **changes), "ark:copy.ark")
        for table in ("scp:test.scp", "ark:copy.ark"):
            with pytest.raises(DtkError, match=message):
                check_features("final.mdl", table)
    with pytest.raises(DtkError, match="--norm-means"):
        features("same")
        check_features("final.mdl", "ark:raw.ark")


def test_unknown_features_and_models_pass():
    other = features("other", num_ceps=12)
    check_features("elsewhere/final.mdl", other)
    check_features("final.mdl", "ark:cat other.ark |")
    write_table("ark:other.ark", FEATURES, [("a", np.ones((3, 39)))])
    check_features("final.mdl", "ark:other.ark")
    record_features("ark:other.ark", ".")
    assert model_settings("final.mdl").options is None


def test_a_table_of_mixed_features_is_refused():
    features("other", use_energy=False)
    Path("both.scp").write_text(Path("train.scp").read_text() + "b" + Path("other.scp").read_text())
    with pytest.raises(DtkError, match="mixes features: --use-energy"):
        table_settings("scp:both.scp")


def test_the_record_is_enough_to_make_the_features_again():
    table = features("train", Pipeline(delta_order=1), sample_frequency=22050, allow_upsample=True)
    record_features(table, ".")
    settings = model_settings(".")
    again = settings.pipeline.apply(extract(read_audio("a.wav"), settings.options, "a"))
    assert np.array_equal(again, load(table)["a"])
    assert settings.seconds_per_frame == 220 / 22050


@pytest.mark.parametrize("text", ["[]", '{"version": 9}', '{"version": 1, "mfcc": {"num_ceps": "x"}}'])
def test_a_damaged_record_is_named(text):
    Path("features.json").write_text(text)
    with pytest.raises(DtkError, match=r"features\.json: not valid"):
        check_features("final.mdl", "scp:train.scp")
