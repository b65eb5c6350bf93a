import csv
import shutil

import numpy as np
import pytest
import soundfile
from praatio import textgrid

from dtk.core.errors import DtkError
from dtk.corpus.words import words_in
from dtk.feat.resample import resample
from dtk.io.data import DataFolder
from dtk.io.text import read_keyed
from dtk.io.textgrid import Interval, read_textgrid, write_textgrid
from dtk.steps.recordings._lexicon import Pronouncing
from dtk.steps.recordings.align_corpus import align_corpus
from dtk.steps.recordings.prepare_corpus import prepare_corpus


def problems(out):
    with open(out / "problems.tsv", encoding="utf-8") as file:
        return {
            row["file"]: f"{row['status']}: {row['reason']}" for row in csv.DictReader(file, delimiter="\t")
        }


def joined(folder, path):
    """Write a speaker's recordings as one, and return where each is."""
    sources = sorted(folder.glob("*.wav"))
    sounds = [soundfile.read(source)[0] for source in sources]
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, np.concatenate(sounds), 16000)
    ends = (np.cumsum([0, *map(len, sounds)]) / 16000).tolist()
    return list(map(Interval, ends, ends[1:], (source.with_suffix(".txt").read_text() for source in sources)))


def share_in_place(words, parts):
    owners = [part for part in parts for _ in words_in(part.label)]
    pairs = zip(words, owners, strict=True)
    return np.mean([part.start - 0.05 <= word.start and word.end <= part.end + 0.05 for word, part in pairs])


def test_a_messy_folder_with_no_lexicon(home, tmp_path):
    folder = shutil.copytree(
        home / "recordings", tmp_path / "in $(x)", ignore=shutil.ignore_patterns("[def]")
    )
    samples = soundfile.read(folder / "anna/1.wav", dtype="float32")[0]
    soundfile.write(folder / "anna/=wide.FLAC", np.tile(resample(samples, 16000, 44100)[:, None], 2), 44100)
    shutil.copy(folder / "anna/1.txt", folder / "anna/=wide.lab")
    bad = {"brief": (samples[:1040], "seven"), "chatty": (np.tile(samples, 10)[:320000], "one two")}
    for name, (sound, text) in (bad | {"blank": (samples, "..."), "empty": (samples[:0], "oh")}).items():
        soundfile.write(folder / f"anna/{name}.wav", sound, 16000)
        (folder / f"anna/{name}.txt").write_text(text)
    for name in ("broken.wav", "broken.txt", "lone.txt", "._1.wav"):
        (folder / name).write_text("words")
    shutil.copy(folder / "anna/1.wav", folder / "untold.wav")
    align_corpus(folder, out := folder / "out")

    found = problems(out)
    for name, reason in {
        "anna/brief.wav": "failed: too short",
        "anna/chatty.wav": "suspect: 20 s of audio",
        "anna/blank.wav": "no words",
        "anna/empty.wav": "too few",
        "broken.wav": "not readable as audio",
        "lone.txt": "no audio",
        "untold.wav": "no .txt",
    }.items():
        assert reason in found.pop(f"./{name}")
    assert not found
    grid = textgrid.openTextgrid(out / "anna/1.TextGrid", includeEmptyIntervals=True)
    assert grid.tierNames == ("words", "phones") and grid.maxTimestamp == pytest.approx(len(samples) / 16000)
    (_, words), (_, phones) = read_textgrid(out / "anna/1.TextGrid")
    assert [word.label for word in words] == words_in((folder / "anna/1.txt").read_text())
    assert "".join(phone.label for phone in phones) == "".join(word.label for word in words).lower()
    wide = read_textgrid(out / "anna/=wide.TextGrid")[0][1]
    np.testing.assert_allclose([word.start for word in wide], [word.start for word in words], atol=0.1)
    durations = read_keyed(out / "durations.txt")["anna-1"].split()[1::3]
    assert sum(map(int, durations)) == 1 + (len(samples) - 400) // 160
    lines = [line.split() for line in (out / "phones.ctm").read_text("utf-8").splitlines()]
    assert "bo_b-1" in {line[0] for line in lines} and all(0 <= float(line[5]) <= 1 for line in lines)


def test_tiers_and_unsegmented_recordings_with_a_model(home, exp, tmp_path):
    parts = joined(home / "recordings/anna", tmp_path / "in/talk.wav")
    write_textgrid(tmp_path / "in/talk.TextGrid", parts[-1].end, {"A": parts[::2], "B": parts[1::2]})
    joined(home / "recordings/anna", tmp_path / "in/whole.wav")
    (tmp_path / "in/whole.txt").write_text("\n".join(part.label for part in parts).replace("ine", "ein"))
    (tmp_path / "more.dict").write_text("OH  OW1 OW0\n")
    words = Pronouncing(tmp_path / "more.dict")
    align_corpus(tmp_path / "in", tmp_path / "out", model=exp / "sat", pronouncing=words)
    tiers = dict(read_textgrid(tmp_path / "out/talk.TextGrid"))
    assert list(tiers) == ["A - words", "A - phones", "B - words", "B - phones"]
    assert share_in_place(tiers["B - words"], parts[1::2]) == 1
    assert share_in_place(read_textgrid(tmp_path / "out/whole.TextGrid")[0][1], parts) == 1
    assert list(read_keyed(tmp_path / "out/guessed.txt")) == ["nein"]
    assert not (tmp_path / "out/model").exists()


def test_long_recordings_alone_are_cut_for_training(home, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "unseen by a cluster's nodes"))
    parts = []
    for name in ("anna", "d", "e"):
        offset = parts[-1].end if parts else 0
        own = joined(home / "recordings" / name, tmp_path / f"{name}.wav")
        parts += (Interval(offset + start, offset + end, label) for start, end, label in own)
    (tmp_path / "in").mkdir()
    sounds = [soundfile.read(tmp_path / f"{name}.wav")[0] for name in ("anna", "d", "e")]
    soundfile.write(tmp_path / "in/all.wav", np.concatenate(sounds), 16000)
    (tmp_path / "in/all.txt").write_text(" ".join(part.label for part in parts))
    prepare_corpus(tmp_path / "in", tmp_path / "data", pronouncing=Pronouncing(home / "lexicon.txt"))
    data = DataFolder.read(tmp_path / "data")
    pieces = [data.segments[key] for key in data.utterances for _ in data.text[key].split()]
    owners = [part for part in parts for _ in words_in(part.label)]
    assert max(piece.end - piece.start for piece in pieces) < 20
    assert all(a.start < b.end and b.start < a.end for a, b in zip(pieces, owners, strict=True))


def test_one_short_recording_still_aligns(home, tmp_path, caplog):
    shutil.copytree(
        home / "recordings/anna", tmp_path / "in", ignore=shutil.ignore_patterns("[2-9]*", "1?.*")
    )
    align_corpus(tmp_path / "in", tmp_path / "out")
    assert read_textgrid(tmp_path / "out/1.TextGrid") and "little to learn from" in caplog.text


def test_refusals(home, exp, tmp_path):
    with pytest.raises(DtkError, match="could be overwritten"):
        align_corpus(home / "recordings", home / "recordings")
    with pytest.raises(DtkError, match="no audio files"):
        align_corpus(tmp_path, tmp_path / "out")
    (tmp_path / "ipa.dict").write_text("she\t0.9\tʃ i\n", "utf-8")
    with pytest.raises(DtkError, match="lacks, such as i"):
        align_corpus(
            home / "recordings", tmp_path, model=exp / "tri", pronouncing=Pronouncing(tmp_path / "ipa.dict")
        )


@pytest.mark.parametrize(
    ("command", "name"), [(align_corpus, "guessed.txt"), (prepare_corpus, "lexicon.txt")]
)
def test_a_corrected_lexicon_is_not_overwritten(home, tmp_path, command, name):
    (tmp_path / name).write_text("mine M AY N\n")
    with pytest.raises(DtkError, match="would overwrite it"):
        command(home / "recordings", tmp_path, pronouncing=Pronouncing(tmp_path / name))
