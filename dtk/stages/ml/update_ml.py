from functools import partial
from typing import Annotated

from dtk.stages.updating import update_model
from dtk.update.ml import Ml, ml_update


def update_ml(
    model: str,
    stats: str,
    model_out: str,
    *,
    settings: Ml = Ml(),
    binary: Annotated[bool, "Write binary, not text."] = True,
) -> None:
    """Re-estimate a model by maximum likelihood, and optionally grow its mixtures.

    The statistics come from acc-ml with the same model, through sum-stats if there were several jobs.

        dtk update-ml --mix-up=1000 exp/mono/1.mdl exp/mono/1.stats exp/mono/2.mdl
    """
    update_model(partial(ml_update, settings=settings), model, stats, model_out, binary)
