from functools import partial
from typing import Annotated

from dtk.core.checks import check_positive
from dtk.stages.updating import update_model
from dtk.update.ebw import Ebw
from dtk.update.gradient import gradient_update


def update_gradient(
    model: str,
    stats: str,
    model_out: str,
    *,
    step_size: Annotated[float, "The length of the step; 1 resembles an EBW step."] = 1.0,
    settings: Ebw = Ebw(),
    binary: Annotated[bool, "Write binary, not text."] = True,
) -> None:
    """Take one preconditioned gradient step (GPD) on any criterion's statistics.

    The line search and L-BFGS need more statistics as they go, so they are options of train-disc.

        dtk update-gradient --step-size=0.5 exp/mce/0.mdl exp/mce/0.stats exp/mce/1.mdl
    """
    check_positive(step_size=step_size)
    update_model(partial(gradient_update, settings=settings, step=step_size), model, stats, model_out, binary)
