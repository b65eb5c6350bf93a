import base64
import struct
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile

from dtk.core.errors import DtkError
from dtk.io.codecs import INTS
from dtk.io.data import PERTURBATION, DataFolder, Segment
from dtk.io.tables import write_table
from dtk.io.textgrid import Interval, write_textgrid
from dtk.models.files import write_model
from dtk.stages.inspection.draw_alignment import View, draw_alignment
from tests.lattice.tiny_system import LANG, TRANSITIONS, spoken
from tests.update.toy import gaussian_hmm

ODD = '<b>"&$(x)'


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    """Two seconds, with a 2 kHz tone from 1 to 1.5."""
    monkeypatch.chdir(tmp_path)
    times = np.arange(32000) / 16000
    soundfile.write("a.wav", 0.5 * np.sin(2 * np.pi * 2000 * times) * (abs(times - 1.25) < 0.25), 16000)
    write_textgrid("a.TextGrid", 2, {"words": [Interval(0.1, 0.4, "hush"), Interval(1, 1.5, ODD)]})


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "exp/lang").mkdir(parents=True)
    LANG.write(tmp_path / "exp/lang")
    write_model("exp/final.mdl", gaussian_hmm(TRANSITIONS, np.zeros((10, 1)), np.ones((10, 1))))
    alignments = {"u": spoken(0, 50, rng) + spoken(3, 50, rng) + spoken(1, 20, rng), "v": spoken(2, 30, rng)}
    write_table("ark:ali", INTS, alignments.items())
    segments = dict.fromkeys("uv", Segment("r", 0.5, 1.75))
    DataFolder(dict.fromkeys("uv", "s"), {"r": "a.wav"}, {"u": "cat a", "v": "a a"}, segments).write("data")


def drawn(audio="a.wav", alignment="a.TextGrid", **options):
    """The spectrogram's darkness, and each label's place as shares of its width."""
    draw_alignment(audio, alignment, "a.svg", **options)
    picture = ElementTree.parse("a.svg")
    image = picture.find("{*}image")
    png = base64.b64decode(image.get("href").partition(",")[2])
    width, height = struct.unpack(">II", png[16:24])
    greys = np.frombuffer(zlib.decompress(png[41:-16]), np.uint8).reshape(height, width + 1)[::-1, 1:]
    places = {}
    for _, box, label in picture.findall("{*}g"):
        left = float(box.get("x")) - float(image.get("x"))
        places[label.text] = left / width, (left + float(box.get("width"))) / width
    return 255 - greys, places


def tone(darkness):
    """Its start and end as shares of the width, and its share of the height."""
    row = darkness.sum(axis=1).argmax()
    return *(np.flatnonzero(darkness[row] > 200)[[0, -1]] / darkness.shape[1]), row / (len(darkness) - 1)


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        (View(), (0.5, 0.75, 0.25)),
        (View(start=0.75), (0.2, 0.6, 0.25)),
        (View(end=1.25), (0.8, 1, 0.25)),
        (View(max_frequency=4000), (0.5, 0.75, 0.5)),
    ],
)
def test_a_tone_lies_above_its_label(view, expected):
    darkness, places = drawn(view=view)
    assert tone(darkness) == pytest.approx(expected, abs=0.01)
    assert places[ODD] == pytest.approx(expected[:2], abs=0.001)
    assert ("hush" in places) == (view.start == 0)


def test_a_table_with_a_data_folder(table):
    darkness, places = drawn("data", "ark:ali", model="exp/final.mdl")
    assert list(places) == ["cat", "a", "sil", "b", "c", "d"]
    assert places["cat"] == pytest.approx((0.4, 0.8), abs=0.001) == (places["b"][0], places["d"][1])
    assert tone(darkness)[:2] == pytest.approx(places["cat"], abs=0.01)


def test_perturbed_audio_is_drawn_at_its_speed(table, tmp_path):
    (tmp_path / "data" / PERTURBATION).write_text("r 0.8 1\n")
    assert tone(drawn("data", "ark:ali", model="exp/final.mdl")[0]) == pytest.approx(
        (0.6, 1, 1600 / 6400), abs=0.015
    )


def test_a_table_with_a_recording(table, tmp_path):
    lang = (tmp_path / "exp/lang").rename(tmp_path / "elsewhere")
    assert list(drawn("a.wav", "ark:ali", model="exp/final.mdl", lang=lang, key="v")[1]) == ["b", "d"]


@pytest.mark.parametrize("shape", [(1,), (50, 2), (9000, 2)])
def test_silence_of_any_shape_is_white(shape):
    soundfile.write("a.wav", np.zeros(shape), 44100)
    write_textgrid("a.TextGrid", 0.1, {"words": []})
    assert not drawn()[0].any()


@pytest.mark.parametrize(
    ("audio", "alignment", "options", "cause"),
    [
        ("a.wav", "ark:ali", {}, "need --model"),
        ("a.wav", "a.TextGrid", {"view": View(start=3)}, "nothing to draw"),
        ("long.wav", "a.TextGrid", {}, "at most 60 s"),
        ("short.wav", "a.TextGrid", {}, "runs to 1.50 s"),
        ("data", "ark:ali", {"model": "exp/final.mdl", "key": "w"}, "no entry for w"),
        ("data", "ark:ali", {"model": "exp/final.mdl", "key": "v"}, "entry v: the transcript has 2 words"),
    ],
)
def test_refusals(table, tmp_path, audio, alignment, options, cause):
    soundfile.write("long.wav", np.zeros(61 * 8000), 8000)
    soundfile.write("short.wav", np.zeros(800), 8000)
    with pytest.raises(DtkError, match=cause):
        drawn(audio, alignment, **options)
    assert not (tmp_path / "a.svg").exists()


def test_command(dtk, tmp_path):
    dtk("draw-alignment", "--end=1.2", "a.wav", "a.TextGrid", "b.svg")
    assert "hush" in (tmp_path / "b.svg").read_text()
    assert ".svg" in dtk("draw-alignment", "a.wav", "a.TextGrid", "b.png", fails=True).stderr
