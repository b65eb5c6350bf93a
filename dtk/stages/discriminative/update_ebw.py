from functools import partial
from typing import Annotated

from dtk.stages.updating import update_model
from dtk.update.ebw import Ebw, ebw_update


def update_ebw(
    model: str,
    stats: str,
    model_out: str,
    *,
    settings: Ebw = Ebw(),
    binary: Annotated[bool, "Write binary, not text."] = True,
) -> None:
    """Take one extended Baum-Welch step, with I-smoothing, on any criterion's statistics.

    The new model is always valid, but one step cannot check that the objective grew; train-disc does.

        dtk update-ebw --E=2 --tau=400 exp/mmi/0.mdl exp/mmi/0.stats exp/mmi/1.mdl
    """
    update_model(partial(ebw_update, settings=settings), model, stats, model_out, binary)
