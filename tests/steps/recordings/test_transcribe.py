import json
import shutil

import numpy as np
import pytest
import soundfile

import dtk
from dtk.io.data import DataFolder
from dtk.io.files import read_json
from dtk.scoring.errors import compare
from dtk.steps.recordings.make_recogniser import make_recogniser
from dtk.steps.recordings.transcribe import transcribe


def test_a_moved_recogniser_transcribes_new_speakers(home, exp, tmp_path, capsys):
    folder, test = (
        shutil.copytree(exp / "recogniser", tmp_path / "moved here"),
        DataFolder.read(home / "test"),
    )
    assert not any(str(home).encode() in path.read_bytes() for path in folder.rglob("*.*"))
    chosen = read_json(exp / "sat_disc/held/score.json")
    assert read_json(folder / "recogniser.json")["lm_weight"] == chosen["lm_weight"]
    keys = test.spk2utt["test000"]
    transcribe(folder, *map(test.wav.get, keys), format="keyed", same_speaker=True)
    said = {key: words for key, *words in map(str.split, capsys.readouterr().out.splitlines())}
    assert compare({key: test.text[key].lower().split() for key in keys}, said).overall.percent < 35

    outputs = []
    for form in ("text", "json", "ctm"):
        transcribe(folder, test.wav[keys[0]], format=form)
        outputs.append(capsys.readouterr().out)
    words = json.loads(outputs[1])["words"]
    assert outputs[0].split() == [word["word"] for word in words] == outputs[2].split()[4::6]
    assert all(0 <= word["start"] < word["end"] and 0 <= word["confidence"] <= 1 for word in words)


def test_silence_scraps_and_bad_files(exp, tmp_path, capsys):
    hiss = np.random.default_rng(0).normal(0, 0.01, 48000)
    sounds = {"zeros": np.zeros(32000), "hiss": hiss, "scrap": hiss[:800], "none": hiss[:0]}
    for name, sound in sounds.items():
        soundfile.write(tmp_path / f"{name}.wav", sound, 16000)
    with pytest.raises(dtk.DtkError, match=r"absent\.wav: No such file"):
        transcribe(exp / "recogniser", *(tmp_path / f"{name}.wav" for name in ["absent", *sounds]))
    assert capsys.readouterr().out == "\n" * 5


def test_long_audio_keeps_its_times(home, exp):
    model, (samples, rate) = dtk.load(exp / "recogniser"), soundfile.read(home / "recordings/anna/1.wav")
    once, often = model.transcribe((samples, rate)), model.transcribe((np.tile(samples, 20), rate))
    assert len(often.words) == pytest.approx(20 * len(once.words), rel=0.1)
    assert often.words[-1].end == pytest.approx(19 * len(samples) / rate + once.words[-1].end, abs=0.1)


def test_any_model_folder_takes_a_language_model(home, exp, tmp_path):
    audio, counts = home / "recordings/anna/1.wav", []
    with pytest.raises(dtk.DtkError, match="make-recogniser"):
        dtk.load(exp / "mono").transcribe(audio)
    for penalty in (0, 1000):
        make_recogniser(exp / "mono", exp / "data/all/lm.arpa", tmp_path, penalty=-penalty)
        counts.append(len(dtk.load(tmp_path).transcribe(audio).words))
    assert 0 < counts[0] <= counts[1] and read_json(tmp_path / "recogniser.json")["penalty"] == -1000
