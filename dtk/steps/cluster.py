"""Where the sharded stages of a step run."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from dtk.core.checks import check_not_negative

_DEFAULT_ARRAY_SIZE = 8


@dataclass(frozen=True)
class Cluster:
    cmd: Annotated[Literal["local", "slurm"], "Run stages on threads here, or as Slurm job arrays."] = "local"
    nj: Annotated[int, "Threads (at most the cores) or array tasks; 0 means every core, or 8 tasks."] = 0
    slurm_config: Annotated[Path | None, "Options for sbatch, one a line, as in conf/slurm.conf."] = None

    def __post_init__(self) -> None:
        check_not_negative(nj=self.nj)

    @property
    def num_threads(self) -> int:
        """For work in this process. With Slurm it runs on a shared login node, so it takes one."""
        if self.cmd == "slurm":
            return 1
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(self.nj or cores, cores)

    @property
    def num_shards(self) -> int:
        return 1 if self.cmd == "local" else self.nj or _DEFAULT_ARRAY_SIZE
