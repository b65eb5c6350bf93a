"""The plain shell recipe, here and through its sbatch script."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from dtk.steps.systems.synthesise_corpus import CorpusSize, synthesise_corpus


@pytest.mark.parametrize("cmd", ["local", "slurm"])
def test_it_learns_to_recognise(tmp_path, request, cmd):
    if cmd == "slurm":
        request.getfixturevalue("needs_slurm")
    synthesise_corpus(tmp_path / "my data", size=CorpusSize(6, 12), snr=30)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [Path(__file__).parents[2] / "egs/plain/run.sh", tmp_path / "my data", tmp_path / "my exp"],
        env=os.environ | {"PATH": path, "CMD": cmd, "ITERATIONS": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert float(result.stdout.partition("%WER")[2].split()[0]) < 70  # Guessing gives over 90.
