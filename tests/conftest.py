"""Fixtures for running dtk's commands and Kaldi's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def dtk():
    """Runs a dtk command as a process. With fails=True, it must end in a one-line error."""

    def run(*words, fails=False, **keywords):
        command = [sys.executable, "-m", "dtk", *map(str, words)]
        result = subprocess.run(command, capture_output=True, text=True, **keywords)
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode != 0) == fails, result.stderr
        if fails:
            assert ": error: " in result.stderr.splitlines()[-1]
        return result

    return run


@pytest.fixture(scope="session")
def kaldi():
    """Runs a shell line with Kaldi's binaries, from $KALDI_BIN or the PATH, and returns the process."""
    path = os.pathsep.join([os.environ["PATH"], os.environ.get("KALDI_BIN", str(ROOT / ".kaldi/bin"))])
    if not shutil.which("gmm-latgen-faster", path=path):
        pytest.skip("Kaldi is not installed: set KALDI_BIN")

    def run(line, **keywords):
        command = ["bash", "-o", "pipefail", "-c", line]
        result = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"PATH": path}, **keywords
        )
        assert result.returncode == 0, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora (corpora/) and of what Kaldi made from them (kaldi/)."""
    folder = Path(os.environ.get("DTK_SHARED", ROOT.parent / "shared"))
    if not (folder / "kaldi").is_dir():
        pytest.skip("the real corpora and Kaldi's models are absent: set DTK_SHARED")
    return folder.resolve()


@pytest.fixture(scope="session")
def needs_slurm():
    """Tests submit only to a Slurm that SLURM_CONF names."""
    if not os.environ.get("SLURM_CONF") or not shutil.which("sbatch"):
        pytest.skip("no Slurm for tests: start one with .ci/slurm, and set SLURM_CONF")
