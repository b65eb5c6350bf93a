"""egs/install.mk and the launcher, in a copy of the checkout. A script stands in for the venv's Python."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "my checkout"
    for folder in ("egs/recipe", "bin"):
        (root / folder).mkdir(parents=True)
    for name in ("egs/install.mk", "egs/path.sh", "bin/dtk", "pyproject.toml"):
        shutil.copy2(ROOT / name, root / name)
    (root / "egs/recipe/Makefile").write_text("include ../install.mk\nall: | $(INSTALLED)\n\t@$(DTK) ran\n")
    return root


def fake_venv(folder):
    (folder / "bin").mkdir(parents=True)
    for name in ("python", "dtk"):
        (folder / "bin" / name).write_text(f'#!/bin/sh\necho {name} "$@"\n')
        (folder / "bin" / name).chmod(0o755)


def shell(line, folder):
    return subprocess.run(
        ["bash", "-c", line], cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True
    )


def test_it_installs_only_when_out_of_date(checkout):
    def installs(options=""):
        output = shell(f"make -C egs/recipe {options}", checkout).stdout
        assert "dtk ran" in output
        return [line.partition("--editable ")[2] for line in output.splitlines() if "pip install" in line]

    fake_venv(checkout / ".venv")
    assert installs() == [str(checkout)]
    assert installs() == []
    assert installs("EXTRAS='plot learn'") == [f"{checkout}[learn,plot]"]
    assert installs("EXTRAS='learn plot'") == []
    os.utime(checkout / ".venv/.dtk-installed", (0, 0))
    assert installs() == [str(checkout)]


def test_a_relative_venv_counts_from_where_make_was_called(checkout):
    fake_venv(checkout.parent / "env")
    assert "dtk ran" in shell("make -C my*/egs/recipe VENV=env", checkout.parent).stdout
    assert not (checkout / ".venv").exists()


def test_path_sh_puts_the_launcher_on_the_path(checkout):
    line = ". ../path.sh; cd /; dtk 'a b'"
    assert "make install" in shell(line, checkout / "egs/recipe").stderr
    fake_venv(checkout / ".venv")
    assert shell(line, checkout / "egs/recipe").stdout == "dtk a b\n"
