from dataclasses import fields, replace

import kaldi_native_fbank
import numpy as np
import pytest
import python_speech_features

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.options import option_text
from dtk.feat.extract import extract
from dtk.feat.options import CORPUS_MFCC, FbankOptions, MfccOptions
from dtk.feat.resample import resample
from tests.sounds import audio, load, sound, wav_table

# The last option of each case is the one that it tries.
SHARED = [
    *({"window_type": name} for name in ("hamming", "hanning", "sine", "blackman", "rectangular")),
    {"window_type": "blackman", "blackman_coeff": 0.3},
    {"frame_length": 20},
    {"frame_shift": 7.5},
    {"snip_edges": False},
    {"subtract_mean": True},
    {"remove_dc_offset": False},
    {"preemphasis_coefficient": 0.5},
    {"round_to_power_of_two": False},
    {"num_mel_bins": 40},
    {"low_freq": 130},
    {"high_freq": -400},
    {"vtln_warp": 0.9},
    {"vtln_warp": 1.1, "vtln_low": 300},
    {"vtln_warp": 1.1, "vtln_high": 6000},
    {"use_energy": True, "raw_energy": False},
    {"use_energy": True, "energy_floor": 1e9 - 1},
    {"use_energy": True, "htk_compat": True},
    {"allow_downsample": True, "sample_frequency": 11025},
    {"allow_upsample": True, "high_freq": 7000, "sample_frequency": 22050},
]
MFCC = [
    {"num_ceps": 20},
    {"use_energy": False},
    {"cepstral_lifter": 0},
    {"use_energy": False, "htk_compat": True},
]
FBANK = [{"use_energy": True}, {"use_power": False}, {"use_power": False, "use_log_fbank": False}]
CASES = [(MfccOptions, case) for case in SHARED + MFCC] + [(FbankOptions, case) for case in SHARED + FBANK]


@pytest.mark.parametrize(("kind", "case"), [(MfccOptions, {}), (FbankOptions, {}), *CASES])
def test_features_equal_kaldis(kaldi, tmp_path, kind, case):
    flags = " ".join(f"--{name.replace('_', '-')}={option_text(value)}" for name, value in case.items())
    program = "compute-mfcc-feats" if kind is MfccOptions else "compute-fbank-feats"
    kaldi(f"{program} --dither=0 {flags} {wav_table(tmp_path, a=sound(1.7))} ark:{tmp_path}/k.ark")
    ours = extract(audio(sound(1.7)), kind(dither=0, **case))
    np.testing.assert_allclose(ours, load(f"ark:{tmp_path}/k.ark")["a"], atol=0.005, rtol=1e-4, strict=True)


@pytest.mark.parametrize(("kind", "case"), CASES)
def test_each_option_changes_the_features(kind, case):
    quiet, without = audio(sound() // 2), dict(list(case.items())[:-1])
    assert not np.array_equal(extract(quiet, kind(**case)), extract(quiet, kind(**without)))


def test_the_cases_cover_the_options():
    tested_elsewhere = {"style", "dither", "channel", "mix_down"}
    names = {field.name for kind in (MfccOptions, FbankOptions) for field in fields(kind)}
    assert names - tested_elsewhere == {name for _, case in CASES for name in case}


def test_mfccs_equal_an_independent_implementation():
    options = kaldi_native_fbank.MfccOptions()
    options.frame_opts.dither = 0
    oracle = kaldi_native_fbank.OnlineMfcc(options)
    oracle.accept_waveform(16000, sound().astype(float).tolist())
    expected = [oracle.get_frame(index) for index in range(oracle.num_frames_ready)]
    np.testing.assert_allclose(extract(audio(sound()), MfccOptions(dither=0)), expected, atol=0.005)


@pytest.mark.parametrize(("rate", "nfft"), [(8000, 512), (16000, 512), (22050, 1024)])
def test_psf_style_equals_python_speech_features(rate, nfft):
    samples, chosen = sound(rate=rate), {"style": "psf", "sample_frequency": rate}
    for kind, theirs in (
        (MfccOptions, python_speech_features.mfcc),
        (FbankOptions, python_speech_features.logfbank),
    ):
        expected = theirs(samples, rate, nfft=nfft)
        np.testing.assert_allclose(extract(audio(samples, rate), kind(**chosen)), expected, atol=1e-3)


def test_raw_log_energy():
    assert extract(audio([1000, -1000] * 200), MfccOptions(dither=0))[:, 0] == pytest.approx(
        [19.807], abs=1e-3
    )


def test_dither_follows_the_key_and_has_the_given_deviation():
    silence, options = audio(np.zeros(16000)), MfccOptions(dither=2)
    first = extract(silence, options, "a")
    assert np.array_equal(first, extract(silence, options, "a"))
    assert not np.array_equal(first, extract(silence, options, "b"))
    assert np.exp(first[:, 0]).mean() == pytest.approx(400 * 2**2, rel=0.03)
    assert np.isfinite(extract(silence, MfccOptions(dither=0))).all()


def test_channels_are_picked_or_mixed_or_refused():
    left, right = sound(seed=1).astype(float), sound(seed=2) / 2
    stereo = audio(np.column_stack((left, right)))
    for options, mono in ((MfccOptions(channel=1), right), (MfccOptions(mix_down=True), (left + right) / 2)):
        np.testing.assert_allclose(extract(stereo, options), extract(audio(mono), MfccOptions()), atol=1e-3)
    with pytest.raises(DtkError, match="no channel 2"):
        extract(stereo, MfccOptions(channel=2))


@pytest.mark.parametrize("rate", [8000, 14400, 16001, 22050, 44100, 48000])
def test_resampling_keeps_a_tone(rate):
    def tone(rate):
        return np.sin(2 * np.pi * 1000 * np.arange(rate) / rate).astype(np.float32)

    np.testing.assert_allclose(resample(tone(rate), rate, 16000)[50:-50], tone(16000)[50:-50], atol=0.005)


@pytest.mark.parametrize(
    "changes", [{}, {"sample_frequency": 22050}, {"sample_frequency": 22050, "style": "psf"}]
)
def test_a_tone_after_a_minute_is_timed_rightly(changes):
    options = replace(CORPUS_MFCC, **changes)
    feats = extract(audio(np.concatenate((np.zeros(60 * 22050), sound(rate=22050))), 22050), options)
    onset = np.argmax(feats[:, 0] > feats[-5, 0] - 20)
    assert onset * options.seconds_per_frame == pytest.approx(60, abs=0.03)


@pytest.mark.parametrize("options", [MfccOptions(), MfccOptions(snip_edges=False), MfccOptions(style="psf")])
def test_audio_without_a_frame_is_unusable(options):
    with pytest.raises(UnusableUtterance, match="too few"):
        extract(replace(audio([0]), samples=np.zeros((0, 1), np.float32)), options)


@pytest.mark.parametrize(
    "case",
    [
        {"frame_length": 0.025},
        {"frame_shift": 0.01},
        {"frame_shift": np.inf},
        {"sample_frequency": 0},
        {"num_ceps": 24},
        {"high_freq": 9000},
        {"low_freq": -1},
        {"num_mel_bins": 400},
        {"vtln_warp": 0.9, "vtln_low": 5},
        {"style": "psf", "snip_edges": False},
    ],
)
def test_a_bad_option_is_named(case):
    with pytest.raises(DtkError, match="--" + list(case)[-1].replace("_", "-")):
        extract(audio(sound()), MfccOptions(**case))
