"""Runs commands as a Slurm job array, and again those that fail."""

import hashlib
import logging
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dtk.core.errors import DtkError
from dtk.io.text import numbered_lines, option_lines
from dtk.steps.console import show_progress

log = logging.getLogger(__name__)
# A task ends its log with its times and status. Watching for them is seconds quicker than `sbatch --wait`.
_SCRIPT = """#!/usr/bin/env bash
TIMEFORMAT='# seconds: wall %3R user %3U system %3S'
case $SLURM_ARRAY_TASK_ID in
{cases}esac
status=$?
echo "# exit status $status"
exit $status
"""
_ENDING = re.compile(r"# seconds: wall ([\d.,]+) user ([\d.,]+) system ([\d.,]+)\n# exit status (\d+)\n")
_OWN_OPTIONS = {"--array", "--output", "--error", "--job-name", "--wait", "--wrap", "--chdir"}


@dataclass(frozen=True)
class SlurmSettings:
    sbatch_options: tuple[str, ...] = ()
    max_jobs: int = 0  # tasks running at once; 0 sets no cap
    retries: int = 2

    @classmethod
    def read(cls, path: Path) -> "SlurmSettings":
        """`--max-jobs` and `--retries` are dtk's; any other option is sbatch's."""
        for number, line in numbered_lines(path):
            if line.startswith("#SBATCH"):
                log.warning("%s:%d: this line is a comment; remove #SBATCH for it to count", path, number)
        options, counts = [], {}
        for number, flag, value in option_lines(path):
            if flag in _OWN_OPTIONS:
                raise DtkError(f"{path}:{number}: dtk sets {flag} itself")
            if flag in ("--max-jobs", "--retries"):
                if not (value and value.isdecimal()):
                    raise DtkError(f"{path}:{number}: {flag} takes a whole number, not {value!r}")
                counts[flag[2:].replace("-", "_")] = int(value)
            elif value != "":
                options.append(f"{flag}={value}" if value else flag)
        return cls(tuple(options), **counts)


@dataclass(frozen=True)
class ArrayTask:
    words: Sequence[str]  # after `dtk`
    log: Path
    on_success: Callable[[float, float], None]  # takes the wall and CPU seconds


class Slurm:
    """Submits for one experiment folder, whose jobs all have the same name."""

    def __init__(self, folder: Path, settings: SlurmSettings) -> None:
        if not shutil.which("sbatch"):
            raise DtkError("--cmd=slurm needs sbatch, which is not on the PATH")
        self._settings = settings
        name = f"dtk-{folder.name}-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}"
        self._name = re.sub(r"[^\w.-]", "_", name)

    def cancel(self) -> None:
        """Stop this folder's jobs, including any that a killed run left behind."""
        command = ["scancel", f"--name={self._name}", f"--user={os.getuid()}"]
        subprocess.run(command, capture_output=True, check=False)

    def run(self, title: str, tasks: dict[int, ArrayTask]) -> None:
        """Run the tasks, by array index."""
        try:
            for attempt in range(self._settings.retries + 1):
                if attempt:
                    log.warning("%s: retrying task %s", title, ", ".join(map(str, tasks)))
                if not (tasks := self._attempt(title, tasks, attempt)):
                    return
        except BaseException:
            self.cancel()
            raise
        finally:
            show_progress("")
        index, task = min(tasks.items())
        raise DtkError(f"{title}: task {index} failed: {_cause(task.log)} (see {task.log})")

    def _attempt(self, title: str, tasks: dict[int, ArrayTask], attempt: int) -> dict[int, ArrayTask]:
        """Submit the tasks once, and return those that failed."""
        for task in tasks.values():
            if attempt:
                task.log.replace(task.log.with_suffix(f".failed-{attempt}.log"))
            task.log.write_text(f"# dtk {shlex.join(task.words)}\n", errors="surrogateescape")
        job = self._submit(title, tasks)
        waiting, failed, absences = dict(tasks), {}, 0
        start = last_query = time.monotonic()
        # Twice, since a log can reach a network file system after its job has left the queue.
        while waiting and absences < 2:
            show_progress(f"{title}: job {job}, {len(tasks) - len(waiting)} of {len(tasks)} tasks done")
            elapsed = time.monotonic() - start
            time.sleep(min(0.02 + elapsed / 100, 5))
            if time.monotonic() - last_query > min(1 + elapsed / 10, 30):
                absences += self._has_ended(job)
                last_query = time.monotonic()
            for index, task in list(waiting.items()):
                if ending := _ENDING.search(_tail(task.log)):
                    wall, user, system, status = (float(each.replace(",", ".")) for each in ending.groups())
                    del waiting[index]
                    if status == 0:
                        task.on_success(wall, user + system)
                    else:
                        failed[index] = task
        return dict(sorted((failed | waiting).items()))

    def _submit(self, title: str, tasks: dict[int, ArrayTask]) -> str:
        cases = (
            f"{index}) time {shlex.join([sys.executable, '-P', '-m', 'dtk', *task.words])} ;;\n"
            for index, task in tasks.items()
        )
        script = _SCRIPT.format(cases="".join(cases))
        index, task = min(tasks.items())
        output = str(task.log).removesuffix(f"{index}.log").replace("%", "%%") + "%a.log"
        cap = f"%{self._settings.max_jobs}" if self._settings.max_jobs else ""
        command = ["sbatch", "--parsable", *self._settings.sbatch_options, f"--job-name={self._name}"]
        command += [f"--comment={title}", f"--output={output}", "--open-mode=append"]
        command += [f"--array={','.join(map(str, tasks))}{cap}"]
        result = subprocess.run(command, input=os.fsencode(script), capture_output=True, check=False)
        if result.returncode:
            raise DtkError(" ".join(result.stderr.decode(errors="replace").split()) or "sbatch failed")
        return result.stdout.decode().strip().partition(";")[0]

    def _has_ended(self, job: str) -> bool:
        """A controller that does not answer has not said so. Without --all, some partitions are hidden."""
        command = ["squeue", "--all", "--noheader", "--format=%F", f"--name={self._name}"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        return result.returncode == 0 and job not in result.stdout.split()


def _tail(path: Path) -> str:
    with open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - 4096))
        return file.read().decode(errors="replace")


def _cause(path: Path) -> str:
    """The last error from dtk or from Slurm."""
    errors = re.findall(r": error: (.*)", _tail(path))
    return errors[-1] if errors else "it was killed"
