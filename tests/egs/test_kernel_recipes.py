"""egs/kernel_toy, and egs/phones on a small tree in TIMIT's layout."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

from dtk.core.errors import DtkError
from dtk.io.codecs import FEATURES
from dtk.io.tables import read_table
from dtk.io.text import read_keyed

EGS = Path(__file__).parents[2] / "egs"
# Each phone is a tone, and AO is scored as the AA that it sounds like. The Q goes, and the T is 16 ms long.
SENTENCE = (
    ("h#", 2400, 0),
    ("aa", 1600, 700),
    ("q", 800, 0),
    ("t", 256, 4000),
    ("ao", 1600, 700),
    ("ux", 1600, 2000),
)


def test_the_toy_gives_the_slide_and_the_true_second_derivative(tmp_path, capsys):
    toy = runpy.run_path(str(EGS / "kernel_toy/toy.py"))
    rows = toy["features"](toy["trained"]())
    assert_allclose(rows["d2A d2A"], [-4 / 3, 2 / 3, -10 / 9, 2 / 9], atol=1e-5)
    assert_allclose(rows["d2A d2A printed"], [-23 / 6, 1 / 6, -59 / 18, -11 / 18], atol=1e-5)
    toy["main"](tmp_path)
    assert capsys.readouterr().out.count("  as on the slide") == 4
    results = read_keyed(tmp_path / "results.tsv")
    separable = {name for name, row in results.items() if row.startswith("0 ")}
    assert separable == {"cross", "order1_within_printed", "order1_within_true"}


def write_timit(corpus, case):
    rng = np.random.default_rng(0)
    for speaker in "train/dr1/fcjf0", "train/dr2/marc0", "test/dr1/mdab0", "test/dr1/faks0":
        for sentence in "sa1", "si648", "sx37", "sx127":
            stem = corpus / case(f"{speaker}/{sentence}")
            stem.parent.mkdir(parents=True, exist_ok=True)
            tones = np.concatenate([np.sin(np.arange(size) * hertz / 2546) for _, size, hertz in SENTENCE])
            samples = 0.3 * tones + rng.normal(0, 0.01, len(tones))
            soundfile.write(stem.with_suffix(case(".wav")), samples, 16000, "PCM_16", format="NIST")
            ends = np.cumsum([size for _, size, _ in SENTENCE])
            lines = (f"{end - size} {end} {phone}\n" for (phone, size, _), end in zip(SENTENCE, ends))
            stem.with_suffix(case(".phn")).write_text("".join(lines))


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_timit_is_prepared_in_either_case(tmp_path, case):
    timit = runpy.run_path(str(EGS / "phones/timit.py"))
    assert len(timit["CLASS_OF"].keys() - {"cl", "vcl", "sil"}) == 61
    assert len({timit["FOLDED"].get(phone, phone) for phone in timit["MODELLED"].split()}) == 39
    assert (len(set(timit["MODELLED"].split())), len(set(timit["CORE_TEST"].split()))) == (48, 24)
    write_timit(corpus := tmp_path / "corpus", case)
    timit["prepare"](corpus, tmp_path)
    assert len(read_keyed(tmp_path / "train/text")) == 6
    expected = {f"mdab0-{name}": "sil aa t ao uw" for name in ("si648", "sx127", "sx37")}
    assert read_keyed(tmp_path / "test/text") == expected
    faults = {"0 10 zz": ":1: 'zz' is not", "10 0 aa": ":1: expected", "aa": ":1: expected", "": "no phones"}
    for text, cause in faults.items():
        (corpus / case("train/dr1/fcjf0/sx37.phn")).write_text(text)
        with pytest.raises(DtkError, match=cause):
            timit["prepare"](corpus, tmp_path)


def test_the_recipe_runs_on_timit(tmp_path):
    write_timit(tmp_path / "a corpus", str.upper)
    (installed := tmp_path / "installed").touch()
    settings = {"CORPUS": tmp_path / "a corpus", "EXP": tmp_path / "exp", "SYSTEMS": "hmm10_mmi", "NJ": 1}
    settings |= {"PYTHON": sys.executable, "DTK": f"{sys.executable} -m dtk", "INSTALLED": installed}
    command = [
        "make",
        "-C",
        EGS / "phones",
        "-o",
        installed,
        *(f"{key}={value}" for key, value in settings.items()),
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert set(read_keyed(tmp_path / "exp/hmm10_mmi/scored/ref.txt").values()) == {"sil", "aa", "t", "uw"}
    assert read_keyed(tmp_path / "exp/results.tsv")["hmm10_mmi"] == "0 15 0.00"
    segments = dict(read_table(f"ark:{tmp_path}/exp/phones/train_speeds.ark", FEATURES))
    assert [len(segments[f"{speed}fcjf0-sx37-000"]) for speed in ("sp0.9-", "", "sp1.1-")] == [17, 15, 14]
