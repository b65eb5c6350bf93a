"""Runs shell lines as whole processes on given cores.

A child's peak memory starts at its parent's, so nothing here may import numpy.
"""

import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import click

ROOT = Path(__file__).resolve().parents[1]
_MOST_RUNS, _ENOUGH_SECONDS = 3, 3.0


class Usage(NamedTuple):
    cpu: float  # seconds of user and system time, of all the processes
    wall: float
    peak: float  # MB, of the largest process


class Failure(click.ClickException):
    """A line that did not succeed."""


class Shell:
    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        self.folder, self.variables = folder, variables
        self._cores = sorted(os.sched_getaffinity(0))

    def run(self, line: str, log: Path, cores: int = 0, **variables: object) -> Usage:
        """`cores` of 0 means all. Standard output goes beside the log."""
        command = ["bash", "-e", "-o", "pipefail", "-c", line]
        environment = self.variables | {name: str(value) for name, value in variables.items()}
        log.parent.mkdir(parents=True, exist_ok=True)
        with open(log, "w") as errors, open(log.with_suffix(".out"), "w") as output:
            started = time.perf_counter()
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                preexec_fn=lambda: os.sched_setaffinity(0, self._cores[-cores:]),
            )
            _, process.returncode, used = os.wait4(process.pid, 0)
            wall = time.perf_counter() - started
        if process.returncode:
            last = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise Failure(f"{log}: {last}")
        return Usage(used.ru_utime + used.ru_stime, wall, used.ru_maxrss / 1024)

    def time(self, line: str, out: Path, cores: int, once: bool) -> Usage:
        """The quickest of a few runs, or a single long one. A run that compiled kernels does not count.

        `once` only tries the line, on any core.
        """
        runs: list[Usage] = []
        for attempts_left in reversed(range(_MOST_RUNS + 1)):
            shutil.rmtree(self.folder / out, ignore_errors=True)
            (self.folder / out).mkdir(parents=True)
            compiled = _last_compilation()
            usage = self.run(line, self.folder / out.with_suffix(".log"), 0 if once else cores, out=out)
            if once or not attempts_left or compiled == _last_compilation():
                runs.append(usage)
            if once or sum(run.wall for run in runs) > _ENOUGH_SECONDS or len(runs) == _MOST_RUNS:
                break
        return min(runs, key=lambda run: run.wall if cores > 1 else run.cpu)


def _last_compilation() -> float:
    cache = Path(os.environ.get("NUMBA_CACHE_DIR", ROOT / "dtk"))
    return max((path.stat().st_mtime for path in cache.rglob("*.nbi")), default=0)
