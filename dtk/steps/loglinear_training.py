"""L-BFGS on a log-linear model over files: each trial's statistics are accumulated in shards and summed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dtk.models.files import read_model
from dtk.models.loglinear import LogLinear
from dtk.steps.competitors import Accumulate
from dtk.steps.trials import Trials
from dtk.steps.workbench import Workbench
from dtk.update.conditional import Fitting, fit


def fitted(
    bench: Workbench, first: Path, accumulate: Accumulate, settings: Fitting
) -> Iterator[dict[str, Any]]:
    """Write `first` as 0.mdl and then each better model, and yield a row of figures for each."""
    model, trials = read_model(first), Trials(bench)
    assert isinstance(model, LogLinear)
    for step in fit(model, trials.evaluator(accumulate), settings):
        trials.written(f"{step.number}.mdl", step.model)
        yield {"iteration": step.number, "objective": step.objective, "backoffs": step.backoffs}
