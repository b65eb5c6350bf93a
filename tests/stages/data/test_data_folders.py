import os
from pathlib import Path

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.io.codecs import FEATURES
from dtk.io.data import DataFolder, Segment
from dtk.io.tables import write_table
from dtk.stages.data.combine_data import combine_data
from dtk.stages.data.hold_out import hold_out
from dtk.stages.data.split_data import split_data
from dtk.stages.data.subset_data import subset_data
from dtk.stages.data.validate_data import validate_data

UTT2SPK = {f"{speaker}-{n}": speaker for n in (2, 1) for speaker in ("s21", "s2", "é", "Z", "a", "b")}


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """An unsorted folder in which speaker Z talks as long as the five others together."""
    monkeypatch.chdir(tmp_path)
    os.mkdir("d")
    for key, speaker in UTT2SPK.items():
        Path(f"{key} $(x).wav").write_bytes(bytes(500 if speaker == "Z" else 100))
        append("utt2spk", f"{key} {speaker}")
        append("wav.scp", f"{key}\t{key} $(x).wav")
        append("text", f"{key} said by {speaker}")
    append("spk2gender", "Z f\na m")
    return DataFolder.read("d")


def append(name, line):
    with open(f"d/{name}", "a", newline="\r\n") as file:
        print(line, file=file)


def speakers(folder):
    return list(DataFolder.read(folder).spk2utt)


def test_a_copy_is_sorted_by_bytes_and_leaves_other_files(data):
    os.mkdir("out")
    Path("out/notes").write_text("mine")
    subset_data("d", "out")
    validate_data("out")
    assert DataFolder.read("out") == data
    for name in ("utt2spk", "spk2utt", "text", "wav.scp"):
        lines = Path("out", name).read_bytes().splitlines()
        assert lines == sorted(lines)
    assert Path("out/notes").read_text() == "mine"


def test_speakers_come_from_spk2utt_or_are_the_utterances(data):
    data.write("d")
    os.remove("d/utt2spk")
    assert DataFolder.read("d") == data
    os.remove("d/spk2utt")
    assert speakers("d") == data.utterances
    with pytest.raises(DtkError, match="not a data folder"):
        DataFolder.read("nowhere")


def test_stale_segments_are_neither_kept_nor_deleted(data):
    append("segments", "a-1 a-1 0 1")
    with pytest.raises(DtkError, match="segments: it would not match"):
        data.write("d")
    assert Path("d/segments").exists()


def test_other_datas_perturbations_are_refused_and_its_durations_pointed_out(data, caplog):
    append("utt2dur", "a-1 7")
    data.write("d")
    assert "utt2dur is older than the data" in caplog.text
    append("reco2perturbation", "a-1 1 0.5")
    with pytest.raises(DtkError, match="reco2perturbation: it would not match"):
        data.write("d")


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("text", "new words", "utt2spk lacks new, which text has"),
        ("text", "a-1 again", "text:13: duplicate key a-1"),
        ("utt2spk", "new s", "text lacks new"),
        ("utt2spk", "new John Smith", "utt2spk:13: expected 1 field"),
        ("wav.scp", "new", "wav.scp:13: expected a key"),
        ("spk2utt", "a a-1", "spk2utt and utt2spk disagree"),
        ("segments", "a-1 r 0,5 1,5", "segments:1: expected"),
        ("segments", "a-1 r 2 1", "segments:1: a-1 cannot run from 2 to 1"),
        ("segments", "a-1 r nan 1", "segments:1: a-1 cannot run"),
        ("segments", "\n".join(f"{key} r 0 -1" for key in UTT2SPK), "wav.scp lacks the recording r"),
    ],
)
def test_faults_are_named(name, line, message):
    append(name, line)
    with pytest.raises(DtkError, match=message):
        validate_data("d")


@pytest.mark.parametrize(
    ("removed", "options", "message"),
    [
        ("d/text", {"no_text": True}, "no transcripts"),
        ("a-1 $(x).wav", {"check_files": False}, "no such file"),
    ],
)
def test_checks_can_be_relaxed(removed, options, message):
    os.remove(removed)
    validate_data("d", **options)
    with pytest.raises(DtkError, match=message):
        validate_data("d")


def test_a_split_is_balanced_by_duration_and_joins_again(data):
    split_data("d", 2, "split")
    assert speakers("split/1") == ["Z"]
    assert DataFolder.read("split/1").extras == {"spk2gender": {"Z": "f"}}
    combine_data("split/1", "split/2", "whole")
    assert DataFolder.read("whole") == data
    with pytest.raises(DtkError, match="Z-1 is in more than one"):
        combine_data("d", "split/1", "twice")
    with pytest.raises(DtkError, match="named last"):
        combine_data("split/1", "split/2")


@pytest.mark.parametrize(("per_utt", "most"), [(False, 2), (True, 1)])
def test_more_parts_than_speakers(per_utt, most):
    split_data("d", 30, "split", per_utt=per_utt)
    sizes = [len(Path(f"split/{index + 1}/text").read_text().splitlines()) for index in range(30)]
    assert (sum(sizes), max(sizes), min(sizes)) == (12, most, 0)


@pytest.mark.parametrize("source", ["segments", "utt2dur", "feats.scp"])
def test_the_shortest_are_found_from_any_source(source):
    lengths = {key: 1 if key == "Z-2" else 2 for key in UTT2SPK}
    if source == "feats.scp":
        write_table("ark,scp:f,d/feats.scp", FEATURES, ((k, np.ones((n, 1))) for k, n in lengths.items()))
    else:
        append(source, "\n".join(f"{k} {'a-1 0 ' * (source == 'segments')}{n}" for k, n in lengths.items()))
    subset_data("d", "out", count=1, pick="shortest")
    subset = DataFolder.read("out")
    assert subset.utterances == ["Z-2"]
    assert list(subset.wav) == ["a-1" if source == "segments" else "Z-2"]


def test_subset_options():
    def kept(**options):
        subset_data("d", "out", **options)
        return DataFolder.read("out").utterances

    Path("list").write_text("s2 anything\nb-1\n")
    assert kept(spk_list="list") == ["s2-1", "s2-2"]
    assert kept(utt_list="list") == ["b-1"]
    assert kept(count=3, pick="first") == ["Z-1", "Z-2", "a-1"]
    assert kept(count=3, seed=1) == kept(count=3, seed=1) != kept(count=3, seed=2)
    append("utt2spk", "new s")
    assert set(kept()) - set(kept(complete=True)) == {"new"}


def test_folders_with_and_without_segments_join():
    cut = DataFolder({"u": "a"}, {"r": "r.wav"}, segments={"u": Segment("r", 1, 2)})
    cut.write("cut")
    combine_data("d", "cut", "whole")
    whole = DataFolder.read("whole")
    assert (whole.segments["u"], whole.segments["a-1"]) == (("r", 1, 2), ("a-1", 0, -1))
    assert not whole.text


def test_whole_speakers_are_held_out(data):
    def held(**options):
        hold_out("d", "fit", "dev", **options)
        assert sorted(speakers("fit") + speakers("dev")) == list(data.spk2utt)
        assert DataFolder.read("dev").text == data.of_speakers(speakers("dev")).text
        return speakers("dev")

    assert [len(held(share=share)) for share in (0.01, 0.5, 0.99)] == [1, 3, 5]
    assert held(share=0.5, seed=1) == held(share=0.5, seed=1) != held(share=0.5, seed=2)
    data.of_speakers(["a"]).write("one")
    with pytest.raises(DtkError, match="at least two speakers"):
        hold_out("one", "fit", "dev")


def test_stale_features_can_be_ignored(tmp_path):
    DataFolder({"a": "s"}, {"a": "true |"}, {"a": "yes"}, feats={"old": "gone.ark:2"}).write(tmp_path)
    with pytest.raises(DtkError, match=r"feats\.scp lacks a"):
        validate_data(tmp_path)
    validate_data(tmp_path, no_feats=True)
