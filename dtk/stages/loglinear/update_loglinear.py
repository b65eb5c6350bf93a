from typing import Annotated

from dtk.core.checks import check_positive
from dtk.core.errors import DtkError, naming
from dtk.io.stats import read_stats
from dtk.models.files import read_model, write_model
from dtk.models.loglinear import LogLinear
from dtk.update.conditional import L2, Fitting, gradient_step


def update_loglinear(
    model: str,
    stats: str,
    model_out: str,
    *,
    step_size: Annotated[float, "The length of the step; 1 resembles an EBW step."] = 0.5,
    l2: L2 = Fitting.l2,
) -> None:
    """Take one preconditioned gradient step on the weights of an HCRF or an MEMM.

    L-BFGS needs more statistics as it goes, so it is in train-hcrf and train-memm.

        dtk update-loglinear exp/hcrf/0.mdl exp/hcrf/0.stats exp/hcrf/1.mdl
    """
    check_positive(step_size=step_size)
    settings = Fitting(l2=l2)
    if not isinstance(start := read_model(model), LogLinear):
        raise DtkError(f"{model}: the model is not an HCRF or an MEMM; init-hcrf and init-memm make them")
    sums = read_stats(stats, start.fingerprint)
    with naming(stats):
        updated = gradient_step(start, sums, settings.l2, step_size)
    write_model(model_out, updated)
