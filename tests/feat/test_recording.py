from dataclasses import replace

import numpy as np
import pytest
import soundfile

from dtk.feat.extract import extract
from dtk.feat.loudness import is_loud, loudness
from dtk.feat.options import CORPUS_MFCC
from dtk.feat.recording import recording_features
from dtk.io.audio import read_audio


@pytest.mark.parametrize("rate", [16000, 22050])
def test_blocks_join_exactly_and_keep_time(tmp_path, rate):
    options, times = replace(CORPUS_MFCC, dither=0.0, sample_frequency=rate), np.arange(65 * 22050) / 22050
    noise = np.random.default_rng(0).normal(0, 1e-2, len(times))
    soundfile.write(tmp_path / "a.wav", noise * np.where(times >= 60, 20, 1), 22050)
    feats = recording_features(tmp_path / "a.wav", options)
    np.testing.assert_allclose(feats, extract(read_audio(tmp_path / "a.wav"), options), atol=1e-2)
    levels = loudness(feats, options)
    assert is_loud(levels).argmax() * options.seconds_per_frame == pytest.approx(60, abs=0.03)
    assert levels[-400:].mean() - levels[:400].mean() == pytest.approx(26, abs=0.5)
