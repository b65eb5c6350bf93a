"""Runs a step's stages in its folder, skipping each whose result is already there.

    with Experiment(folder, cluster) as run:
        stats = run.stats("work/1.stats", acc_ml, model, graphs, feats)
        run.file("final.mdl", update_ml, model, stats)
        run.tidy()

Each call's output is appended to its arguments, and a stage that takes `job` is given one.
Give every call its own name. Names under work/ are scratch.
"""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_type_hints

from dtk.core.errors import DtkError
from dtk.core.options import command_line, keyword_defaults
from dtk.core.shard import Shard
from dtk.io.atomic import copy_file
from dtk.io.files import extended_name, open_output
from dtk.stages.ml.sum_stats import sum_stats
from dtk.stages.utterances import Job
from dtk.steps.cluster import Cluster
from dtk.steps.console import Console, show_progress
from dtk.steps.fingerprint import fingerprint
from dtk.steps.journal import LOGS, SCRATCH, Journal
from dtk.steps.slurm import ArrayTask, Slurm, SlurmSettings

Stage = Callable[..., Any]


class Experiment:
    def __init__(self, folder: Path | str, cluster: Cluster = Cluster()) -> None:
        self.folder = Path(folder).absolute()  # Script files then work from any directory.
        self.cluster = cluster
        self._console = Console()
        if cluster.cmd == "slurm":
            config = cluster.slurm_config
            self._slurm = Slurm(self.folder, SlurmSettings.read(config) if config else SlurmSettings())

    def __enter__(self) -> "Experiment":
        self._journal = Journal(self.folder)
        if self.cluster.cmd == "slurm":
            self._slurm.cancel()
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure is None:
                self._journal.write_times()
        finally:
            self._journal.close()

    def file(self, name: str, function: Stage, /, *arguments: object, **options: Any) -> Path:
        """One call in this process, which writes the file or folder `name`."""
        self._call(name, function, [*arguments, self._path(name)], options)
        return self.folder / name

    def stats(self, name: str, function: Stage, /, *arguments: object, **options: Any) -> Path:
        """Accumulate statistics over all shards."""
        if self.cluster.cmd == "local":
            return self.file(name, function, *arguments, **options)
        output = self._path(name)
        if not self._journal.is_done(name, digest := fingerprint(function, [*arguments, output], options)):
            parts = self._array(name, function, arguments, options, str)
            self._run(name, digest, sum_stats, [output, *(str(self.folder / part) for part in parts)], {})
            self._journal.remove(parts)  # Each is as large as the sum.
        return output

    def table(self, name: str, function: Stage, /, *arguments: object, **options: Any) -> str:
        """Write a table over all shards, and return its rspecifier, `scp:<folder>/<name>.scp`."""
        name = name.removesuffix(".scp")
        if self.cluster.cmd == "local":
            self._call(name, function, [*arguments, _wspecifier(self._path(name))], options)
        else:
            parts = self._array(name, function, arguments, options, _wspecifier)
            self.file(f"{name}.scp", _join_scripts, *(self.folder / f"{part}.scp" for part in parts))
        return f"scp:{self.folder / name}.scp"

    def copy(self, name: str, source: Path | str) -> Path:
        """Copy a file. It is never skipped, so that make sees a new date on a step's last output."""
        return self.write(name, partial(copy_file, source))

    def write(self, name: str, write: Callable[[Path], None]) -> Path:
        """Make a file from what is in memory, every time."""
        path = self._path(name)
        before = self._journal.files_named(name)
        write(path)
        self._journal.add(name, "copy", "", before)
        return path

    def withdraw(self, name: str) -> None:
        """Delete an earlier run's output, which would make the folder look finished while it changes."""
        self._journal.remove([name])

    def tidy(self) -> None:
        """Delete the scratch files that this folder's runs made."""
        self._journal.remove_scratch()

    def _path(self, name: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _log(self, name: str) -> Path:
        return self._path(_log_name(name))

    def _call(
        self, name: str, function: Stage, arguments: Sequence[object], options: Mapping[str, Any]
    ) -> None:
        options = _with_job(function, options, num_threads=self.cluster.num_threads)
        if not self._journal.is_done(name, digest := fingerprint(function, arguments, options)):
            self._run(name, digest, function, arguments, options)

    def _run(
        self, name: str, digest: str, function: Stage, arguments: Sequence[object], options: Mapping[str, Any]
    ) -> None:
        before, stage = self._journal.files_named(name), _stage_name(function)
        wall, cpu = time.perf_counter(), _cpu_seconds()
        show_progress(f"{self.folder.name}/{name}: {stage}")
        with self._console.logging_to(self._log(name), f"{stage} {' '.join(map(str, arguments))} {options}"):
            function(*_as_declared(function, arguments), **options)
        self._journal.add(name, stage, digest, before, time.perf_counter() - wall, _cpu_seconds() - cpu)

    def _array(
        self,
        name: str,
        function: Stage,
        arguments: Sequence[object],
        options: Mapping[str, Any],
        specifier: Callable[[Path], str],
    ) -> list[str]:
        """Run the shards that are not done, and return every shard's name, `name.I`."""
        count, stage, tasks = self.cluster.num_shards, _stage_name(function), {}
        parts = {index: f"{name}.{index}" for index in range(1, count + 1)}
        for index, part in parts.items():
            given = [*arguments, specifier(self._path(part))]
            chosen = _with_job(function, options, shard=Shard(index, count), max_skipped=1.0)
            if not self._journal.is_done(part, digest := fingerprint(function, given, chosen)):
                record = partial(self._journal.add, part, stage, digest, self._journal.files_named(part))
                tasks[index] = ArrayTask(command_line(function, *given, **chosen), self._log(part), record)
        if tasks:
            self._slurm.run(f"{self.folder.name}/{name}", tasks)
        self._check_skipped(name, stage, list(parts.values()), _job_of(function, options).max_skipped)
        return list(parts.values())

    def _check_skipped(self, name: str, stage: str, parts: list[str], max_skipped: float) -> None:
        """The share is of all the utterances, as in a local run: one shard may hold just a bad speaker."""
        done, causes = 0, []
        for log in filter(Path.exists, (self.folder / _log_name(part) for part in parts)):
            text = log.read_text(errors="replace")
            skipped = re.findall(rf"^dtk {stage}: (skipped .*)", text, re.MULTILINE)
            self._console.warn(skipped, log)
            causes += skipped
            done += sum(map(int, re.findall(rf"^dtk {stage}: done (\d+) ", text, re.MULTILINE)))
        if len(causes) > max_skipped * (seen := done + len(causes)):
            self._journal.remove(parts)
            raise DtkError(
                f"{self.folder.name}/{name}: skipped {len(causes)} of {seen} utterances, "
                f"more than --max-skipped={max_skipped:g} allows ({causes[0].removeprefix('skipped ')})"
            )


def _log_name(name: str) -> str:
    return f"{LOGS}/{name.removeprefix(f'{SCRATCH}/').replace('/', '.')}.log"


def _stage_name(function: Stage) -> str:
    return function.__name__.strip("_").replace("_", "-")


def _job_of(function: Stage, options: Mapping[str, Any]) -> Any:
    return options.get("job", keyword_defaults(function).get("job"))


def _with_job(function: Stage, options: Mapping[str, Any], **changes: Any) -> dict[str, Any]:
    job = _job_of(function, options)
    return {**options, "job": replace(job, **changes)} if isinstance(job, Job) else dict(options)


def _as_declared(function: Stage, arguments: Sequence[object]) -> list[object]:
    """Paths as strings, or the reverse, where the stage declares so: just what its command would pass."""
    hints, code = get_type_hints(function), function.__code__
    kinds = [hints.get(name) for name in code.co_varnames[: code.co_argcount]] + [None] * len(arguments)
    return [_converted(value, kind) for value, kind in zip(arguments, kinds)]


def _converted(value: Any, kind: object) -> object:
    if kind is str:  # However a file is named, it must not pass for a command.
        return extended_name(value) if isinstance(value, Path) else str(value)
    return Path(value) if kind is Path else value


def _wspecifier(stem: Path) -> str:
    return f"ark,scp:{stem}.ark,{stem}.scp"


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _join_scripts(*paths: Path) -> None:
    with open_output(paths[-1]) as output:
        output.writelines(path.read_bytes() for path in paths[:-1])
