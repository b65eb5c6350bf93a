"""The speech recipes' rules, on a small copy of the demo."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT / "egs", checkout / "egs", ignore=shutil.ignore_patterns("exp", "downloads"))
    shutil.copytree(ROOT / "conf", checkout / "conf")
    (checkout / "conf/mono.conf").write_text("--num-iters=6\n")
    (checkout / "conf/mmi.conf").write_text("--num-iters=1\n")
    (checkout / "egs/demo/installed").touch()
    return checkout / "egs/demo"


def make(recipe, exp, *settings, **environment):
    tools = f"PYTHON={sys.executable}", f"DTK={sys.executable} -m dtk", "INSTALLED=installed"
    small = "SPEAKERS=6", "SYSTEMS=mono mono_mmi", "NJ=2", f"EXP={recipe / exp}"
    command = ["make", "-C", recipe, "-o", "installed", *tools, *small, *settings]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_it_prints_a_table_and_redoes_only_what_an_edit_touches(recipe):
    assert "synthetic" in make(recipe, "local")
    rows = [line.split("\t") for line in (recipe / "local/results.tsv").read_text().splitlines()]
    assert [row[0] for row in rows] == ["system", "mono", "mono_mmi"]
    assert "train-" not in make(recipe, "local")
    (recipe / "../../conf/mmi.conf").touch()
    again = make(recipe, "local")
    assert "train-disc" in again and "train-mono" not in again


def test_slurm_gives_the_local_table_although_a_task_is_killed(recipe, needs_slurm, tmp_path):
    # Each task's shell reads BASH_ENV as it starts.
    once = tmp_path / "once.sh"
    once.write_text(f'[[ $SLURM_ARRAY_TASK_ID == 2 ]] && mkdir "{tmp_path}/killed" && kill -9 $$')
    make(recipe, "local")
    make(recipe, "slurm", "CMD=slurm", BASH_ENV=str(once))
    assert (tmp_path / "killed").exists()
    assert (recipe / "slurm/results.tsv").read_text() == (recipe / "local/results.tsv").read_text()
