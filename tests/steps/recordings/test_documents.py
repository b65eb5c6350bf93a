"""Runs the examples in docs/, and the recipe for one's own recordings."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import dtk
from dtk.cli import catalogue
from dtk.cli.main import program
from dtk.io.text import read_keyed

ROOT = Path(__file__).parents[3]


def examples(page, language):
    return "".join(
        re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    )


def test_the_python_examples(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("recordings", "lexicon.txt"):
        Path(name).symlink_to(home / name)
    exec(examples("python.md", "python"), names := {})
    assert names["transcript"].text == " ".join(word.label.lower() for word in names["alignment"].words)
    assert Path("aligned/anna/1.TextGrid").exists()


def test_the_tutorial(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    script = examples("tutorial.md", "sh").replace("dtk demo", "dtk demo --speakers=5 --utterances=4")
    for line in script.splitlines():
        program.main(shlex.split(line)[1:], standalone_mode=False)
    assert list(read_keyed("demo/results.tsv")) == ["system", "mono", "tri", "tri_disc"]
    assert '"confidence"' in capsys.readouterr().out and Path("recogniser/HCLG.fst").exists()


def test_the_table_from_kaldi_names_real_commands():
    table = (ROOT / "docs/from-kaldi.md").read_text("utf-8").partition("## Commands")[2]
    assert set(re.findall(r"`([a-z][a-z-]*)`", table)) <= set(catalogue.command_files())


def test_the_custom_recipe_with_one_speaker(home, tmp_path):
    corpus, venv = shutil.copytree(home / "recordings/anna", tmp_path / "it's mine"), Path(sys.prefix)
    settings = f"CORPUS={corpus}", f"LEXICON={home}/lexicon.txt", f"EXP={tmp_path}/exp", "SYSTEMS=mono_mmi"
    command = ["make", "-C", ROOT / "egs/custom", f"VENV={venv}", "INSTALLED=", "NJ=1", *settings]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "utterances are held out" in done.stderr, done.stderr
    moved = (tmp_path / "exp/recogniser").rename(tmp_path / "moved")
    shutil.rmtree(tmp_path / "exp")
    assert dtk.load(moved).transcribe(corpus / "1.wav").words


def test_importing_dtk_loads_nothing_slow():
    check = "import dtk, sys; assert 'numpy' not in sys.modules; dtk.load; assert 'numba' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
