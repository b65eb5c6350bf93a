import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np

from dtk.io.codecs import FEATURES
from dtk.io.tables import write_table
from dtk.io.text import read_keyed, write_keyed

PREPARE = Path(__file__).parents[2] / "egs/fsdd/prepare.py"


def test_file_names_give_speakers_and_digits(tmp_path):
    def prepare(*names):
        for name in names:
            (tmp_path / "recordings" / name).touch()
        command = [sys.executable, PREPARE, tmp_path, tmp_path / "data"]
        return subprocess.run(command, capture_output=True, text=True).stderr

    (tmp_path / "recordings").mkdir()
    assert "no recordings" in prepare()
    assert not prepare("7_theo_32.wav", "7_theo_32.flac", "0_lucas_1.flac", "._0_lucas_1.flac", "notes.txt")
    assert read_keyed(tmp_path / "data/text") == {"lucas-0-1": "0", "theo-7-32": "7"}
    assert read_keyed(tmp_path / "data/utt2spk") == {"lucas-0-1": "lucas", "theo-7-32": "theo"}
    assert "expected a name such as" in prepare("seven.wav")


def test_a_folds_choices_do_not_depend_on_its_test_speaker(tmp_path):
    choose = runpy.run_path(str(PREPARE.with_name("choose.py")))["main"]
    keys = [f"{speaker}-{digit}-{take}" for speaker in "abcd" for digit in "01" for take in range(10)]
    write_keyed(tmp_path / "text", {key: key[2] for key in keys})
    write_keyed(tmp_path / "utt2spk", {key: key[0] for key in keys})

    def choices(seed):
        """The seed changes only speaker a's features."""
        own, others = np.random.default_rng(seed), np.random.default_rng(0)
        feats = (
            (key, (own if key[0] == "a" else others).normal(0.2 * int(key[2]), 1, (9, 2))) for key in keys
        )
        write_table(f"ark,scp:{tmp_path}/feats.ark,{tmp_path}/feats.scp", FEATURES, feats)
        choose("full", tmp_path, tmp_path / "choices")
        return [[path.read_text() for path in sorted(tmp_path.glob(f"choices/{each}/*"))] for each in "abcd"]

    first, second = choices(1), choices(2)
    assert len(first[0]) == 4 and first[0] == second[0] and first[1:] != second[1:]
