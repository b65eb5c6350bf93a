"""Lets an optimiser that works in memory gather its statistics over files."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from dtk.core.stats import Stats
from dtk.io.stats import read_stats
from dtk.models.files import write_model
from dtk.steps.competitors import Accumulate
from dtk.steps.workbench import Workbench


class Trials:
    def __init__(self, bench: Workbench, write: Callable[[Path, Any], None] = write_model) -> None:
        self._bench, self._write, self._numbers = bench, write, count()

    def evaluate(self, accumulate: Accumulate, model: Any) -> Stats:
        name = self._bench.name(f"try{next(self._numbers)}")
        return read_stats(accumulate(f"{name}.stats", self.written(f"{name}.mdl", model)), model.fingerprint)

    def evaluator(self, accumulate: Accumulate) -> Callable[[Any], Stats]:
        return partial(self.evaluate, accumulate)

    def written(self, name: str, model: Any) -> Path:
        return self._bench.run.write(name, lambda path: self._write(path, model))
