"""L-BFGS on a log-linear model over files: each trial's statistics are accumulated in shards and summed."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from dtk.core.stats import Stats
from dtk.io.stats import read_stats
from dtk.models.files import read_model, write_model
from dtk.models.loglinear import LogLinear
from dtk.steps.workbench import Workbench
from dtk.update.conditional import Fitting, fit


def fitted(
    bench: Workbench, first: Path, accumulate: Callable[[str, Path], Path], settings: Fitting
) -> Iterator[dict[str, Any]]:
    """Write `first` as 0.mdl and then each better model, and yield a row of figures for each."""
    run, tries, paths = bench.run, count(), dict[str, Path]()

    def evaluate(tried: Any) -> Stats:
        name = bench.name(f"try{next(tries)}")
        paths[tried.fingerprint] = path = run.write(f"{name}.mdl", partial(write_model, model=tried))
        return read_stats(accumulate(f"{name}.stats", path), tried.fingerprint)

    model = read_model(first)
    assert isinstance(model, LogLinear)
    for step in fit(model, evaluate, settings):
        run.copy(f"{step.number}.mdl", paths[step.model.fingerprint])
        yield {"iteration": step.number, "objective": step.objective, "backoffs": step.backoffs}
