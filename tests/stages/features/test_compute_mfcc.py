import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.feat.extract import extract
from dtk.feat.options import MfccOptions
from dtk.io.recordings import AUDIO_FILE
from dtk.io.tables import write_table
from dtk.stages.features._extraction import Sources
from dtk.stages.features.compute_mfcc import compute_mfcc
from dtk.stages.utterances import Job
from tests.sounds import assert_same_tables, audio, load, sound, wav_table


@pytest.fixture
def mfcc(tmp_path):
    """Runs compute-mfcc; each keyword but `job` and `min_duration` gives the text of a file."""

    def run(wav, job=Job(), min_duration=0, **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        sources = Sources(min_duration=min_duration, **{name: tmp_path / name for name in files})
        compute_mfcc(wav, f"ark:{tmp_path}/out.ark", sources=sources, job=job)
        return load(f"ark:{tmp_path}/out.ark")

    return run


def test_order_shards_and_threads_change_nothing(tmp_path, mfcc):
    sounds = {"a": sound(seed=1), "b": sound(seed=2)}
    whole = mfcc(wav_table(tmp_path, **sounds))
    backwards = wav_table(tmp_path, **dict(reversed(sounds.items())))
    assert_same_tables(mfcc(backwards, Job(num_threads=2)), whole)
    shards = [mfcc(backwards, Job(Shard(index, 3))) for index in (1, 2, 3)]
    assert sorted(map(len, shards)) == [0, 1, 1]
    assert_same_tables(shards[0] | shards[1] | shards[2], whole)


def test_pipes_archives_and_odd_names_give_the_same_features(tmp_path, mfcc):
    expected = mfcc(wav_table(tmp_path / "it's $(x) here", a=sound()))
    wav = (tmp_path / "it's $(x) here/a.wav").read_bytes()
    (tmp_path / "streamed").write_bytes(wav[:4] + bytes(4) + wav[8:40] + bytes(4) + wav[44:])
    (tmp_path / "pipe.scp").write_text(f"a cat {tmp_path}/streamed |\n")
    write_table(f"ark,scp:{tmp_path}/w.ark,{tmp_path}/w.scp", AUDIO_FILE, [("a", wav)])
    assert len(expected["a"]) == 98
    for table in (f"scp:{tmp_path}/pipe.scp", f"ark:{tmp_path}/w.ark", f"scp:{tmp_path}/w.scp"):
        assert_same_tables(mfcc(table), expected)
        assert_same_tables(mfcc(table, segments="a a 0 -1"), expected)


def test_segments(tmp_path, mfcc, caplog):
    wav = wav_table(tmp_path, r=sound(2))
    segments = "rest r 0.5 -1\nclipped r 0.5 2.4\npast r 0.5 2.6\nshort r 1 1.01\nlost q 0 1\npart r 1 1.5\n"
    feats = mfcc(wav, segments=segments)
    assert {key: len(value) for key, value in feats.items()} == {"rest": 148, "clipped": 148, "part": 48}
    assert np.array_equal(feats["part"], extract(audio(sound(2)[16000:24000]), MfccOptions(), "part"))
    assert all(f"skipped {key}" in caplog.text for key in ("past", "short", "lost"))
    assert list(mfcc(wav, segments="a r 0 0.4\nb r 0 0.6", min_duration=0.5)) == ["b"]
    assert list(mfcc(wav, Job(Shard(1, 2)), segments="a r 0 1\nb r 1 1.5\nc r 1.5 2")) == ["a"]


def test_segments_equal_kaldis(kaldi, dtk, tmp_path):
    wav = wav_table(tmp_path, r=sound(2))
    (tmp_path / "segments").write_text("a r 0.57 1.13\nb r 1.01 2.2\n")
    cut = f"extract-segments {wav} segments ark:- |"
    kaldi(f"{cut} tee cut.ark | compute-fbank-feats --dither=0 ark:- ark:k.ark", cwd=tmp_path)
    for source in (["--segments=segments", wav], ["ark:cut.ark"]):
        dtk("compute-fbank", "--dither=0", *source, "ark:d.ark", cwd=tmp_path)
        assert_same_tables(load(f"ark:{tmp_path}/d.ark"), load(f"ark:{tmp_path}/k.ark"), 0.005)


@pytest.mark.parametrize(
    ("rate", "channels", "message"),
    [
        (16000, 2, "2 channels.*--channel"),
        (44100, 1, "44100 Hz.*--allow-downsample"),
        (8000, 1, "--allow-upsample"),
    ],
)
def test_other_audio_names_the_file_and_the_remedy(tmp_path, mfcc, rate, channels, message):
    with pytest.raises(DtkError, match=f"odd.wav.*{message}"):
        mfcc(wav_table(tmp_path, rate, odd=np.column_stack([sound()] * channels)))
    assert not list(tmp_path.glob("*out.ark*"))


def test_a_failed_command_or_lost_file_stops_the_run_unless_permissive(tmp_path, mfcc):
    wav_table(tmp_path, a=sound())
    for place, message in ((f"cat {tmp_path}/a.wav; exit 1 |", "exit 1"), ("lost.wav", "lost.wav")):
        (tmp_path / "bad.scp").write_text(f"a {tmp_path}/a.wav\nb {place}\n")
        with pytest.raises(DtkError, match=message):
            mfcc(f"scp:{tmp_path}/bad.scp")
        assert list(mfcc(f"scp,p:{tmp_path}/bad.scp")) == ["a"]


def test_warp_factors_by_speaker(tmp_path, mfcc):
    feats = mfcc(wav_table(tmp_path, a=sound(), b=sound()), vtln_map="s 0.9", utt2spk="a s\nb t")
    assert_same_tables(feats, {"a": extract(audio(sound()), MfccOptions(vtln_warp=0.9), "a")})


def test_durations(tmp_path):
    sources = Sources(write_utt2dur=f"ark,t:{tmp_path}/utt2dur")
    compute_mfcc(wav_table(tmp_path, a=sound(0.25)), f"ark:{tmp_path}/out.ark", sources=sources)
    assert (tmp_path / "utt2dur").read_text() == "a 0.25\n"


def test_a_bad_perturbation_is_named(tmp_path, mfcc):
    with pytest.raises(DtkError, match="perturbation:1: expected a recording, a speed"):
        mfcc(wav_table(tmp_path, a=sound()), perturbation="a 0,9 1")
