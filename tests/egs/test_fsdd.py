import subprocess
import sys
from pathlib import Path

from dtk.io.text import read_keyed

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
