import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.feat.options import FbankOptions
from dtk.feat.perturbation import read_perturbations
from dtk.io import recordings
from dtk.io.data import PERTURBATION, DataFolder
from dtk.stages.features._extraction import Sources
from dtk.stages.features.compute_fbank import compute_fbank
from dtk.steps.systems.make_features import make_features
from dtk.steps.systems.perturb_data import perturb_data
from tests.sounds import load, sound, wav_table


def test_any_audio_becomes_features_and_edits_are_noticed(tmp_path, monkeypatch):
    data, stereo = tmp_path / "my data", np.column_stack([sound(rate=44100)] * 2)
    wav_table(data, 44100, a=stereo, b=stereo)
    monkeypatch.chdir(tmp_path)
    make_features("my data")
    monkeypatch.chdir(data)
    assert [each.shape for each in load("scp:feats.scp").values()] == [(98, 13)] * 2
    wav_table(data, 48000, a=sound(2, 48000), c=sound(rate=48000))
    make_features(data)
    assert {key: len(each) for key, each in load("scp:feats.scp").items()} == {"a": 198, "c": 98}
    wav_table(data, 48000, a=sound(1, 48000), c=sound(rate=48000))
    make_features(data)
    assert len(load("scp:feats.scp")["a"]) == 98
    (data / "utt2spk").write_text("a s\nlost s\nc s\n")
    with pytest.raises(DtkError, match="lost"):
        make_features(data)


@pytest.fixture
def data(tmp_path):
    """One utterance: the second in which a 1 kHz tone sounds."""
    tone = (5000 * np.sin(2 * np.pi * np.arange(16000) / 16)).astype(np.int16)
    wav_table(tmp_path / "data", r=np.pad(tone, 32000))
    for name, text in {"segments": "u r 2 3", "utt2spk": "u s", "text": "u beep"}.items():
        (tmp_path / "data" / name).write_text(text)
    return tmp_path / "data"


def test_copies_are_new_speakers_with_scaled_times_pitch_and_volume(data, tmp_path):
    perturb_data(data, out := tmp_path / "out")
    make_features(out)
    copies, changes = DataFolder.read(out), read_perturbations(out / PERTURBATION)
    assert copies.utt2spk == {"sp0.9-u": "sp0.9-s", "sp1.1-u": "sp1.1-s", "u": "s"}
    assert set(copies.text.values()) == {"beep"} and not list(out.rglob("*.wav"))
    assert {key: len(each) for key, each in load(f"scp:{out}/feats.scp").items()} == {
        "sp0.9-u": 109,
        "sp1.1-u": 89,
        "u": 98,
    }
    options = FbankOptions(num_mel_bins=80, use_energy=True)
    sources = Sources(segments=out / "segments", perturbation=out / PERTURBATION)
    compute_fbank(f"scp:{out}/wav.scp", f"ark:{out}/fbank.ark", options=options, sources=sources)
    centres = 700 * np.expm1(np.linspace(np.log1p(20 / 700), np.log1p(8000 / 700), 82)[1:-1])
    for key, feats in load(f"ark:{out}/fbank.ark").items():
        change = changes[copies.segments[key].recording]
        assert centres[feats[:, 1:].argmax(axis=1)] == pytest.approx(1000 * change.speed, rel=0.03)
        assert feats[:, 0] == pytest.approx(np.log(400 * (5000 * change.volume) ** 2 / 2), abs=0.03)


def test_options_and_reruns(data, tmp_path):
    def volumes(**options):
        perturb_data(data, tmp_path / "out", **options)
        make_features(tmp_path / "out")
        return [each.volume for each in read_perturbations(tmp_path / "out" / PERTURBATION).values()]

    assert volumes() == volumes() != volumes(seed=1)
    assert volumes(speeds="0.8,1.2", min_volume=2, max_volume=2) == [2, 2]
    for source, options, message in (
        (data, {"speeds": "0,9"}, "--speeds"),
        (tmp_path / "out", {}, "already"),
    ):
        with pytest.raises(DtkError, match=message):
            perturb_data(source, tmp_path / "again", **options)


def test_subsets_and_combinations_keep_the_perturbations(data, tmp_path):
    perturb_data(data, tmp_path / "out", speeds="0.9,1.1", min_volume=1, max_volume=1)
    parts = [DataFolder.read(tmp_path / "out").subset(["sp0.9-u"]), DataFolder.read(data)]
    assert DataFolder.combined(parts).extras[PERTURBATION] == {"sp0.9-r": "0.9 1", "r": "1 1"}


def test_a_recording_is_decoded_once_for_all_its_copies(tmp_path, monkeypatch):
    wav_table(data := tmp_path / "data", a=sound(), b=sound(2))
    (data / "utt2spk").write_text("a s\nb s\n")
    perturb_data(data, out := tmp_path / "out")
    decoded, read_audio = [], recordings.read_audio
    monkeypatch.setattr(recordings, "read_audio", lambda *given: decoded.append(given) or read_audio(*given))
    make_features(out)
    assert len(decoded) == 2
    lengths = [(key, len(each)) for key, each in load(f"scp:{out}/feats.scp").items()]
    assert lengths == [
        ("a", 98),
        ("b", 198),
        ("sp0.9-a", 109),
        ("sp0.9-b", 220),
        ("sp1.1-a", 89),
        ("sp1.1-b", 180),
    ]
