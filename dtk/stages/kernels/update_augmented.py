from typing import Annotated

from dtk.core.checks import check_positive
from dtk.io.stats import read_stats
from dtk.kernels.rescoring import LatticeObjective, Prior, Rescorer
from dtk.models.files import read_hmm
from dtk.stages.kernels.acc_augmented import RescorerOption


def update_augmented(
    model: str,
    stats: str,
    rescorer_out: str,
    *,
    rescorer: RescorerOption = None,
    prior: Prior = Prior(),
    step_size: Annotated[float, "Length of the preconditioned gradient step."] = 0.5,
) -> None:
    """Take one gradient step in a conditional augmented model's weights. train-rescorer runs L-BFGS instead.

    dtk update-augmented --rescorer=1.caug final.mdl 1.stats 2.caug
    """
    check_positive(step_size=step_size)
    start = Rescorer.read(rescorer, read_hmm(model))
    objective = LatticeObjective(start, read_stats(stats, start.fingerprint), prior)
    objective.model(objective.start.vector + step_size * objective.start.gradient).write(rescorer_out)
