"""What the update commands share: read a model and its statistics, update, write."""

import logging
from collections.abc import Callable

from dtk.core.errors import naming
from dtk.core.stats import Stats
from dtk.io.stats import read_stats
from dtk.models.files import read_hmm, write_model
from dtk.models.hmm import Hmm
from dtk.stages.accumulation import log_objective

log = logging.getLogger(__name__)


def update_model(
    update: Callable[[Hmm, Stats], Hmm], model_in: str, stats_in: str, model_out: str, binary: bool
) -> None:
    model = read_hmm(model_in)
    stats = read_stats(stats_in, model.fingerprint)
    with naming(stats_in):
        updated = update(model, stats)
    write_model(model_out, updated, binary)
    log_objective(stats)
    log.info("wrote %d components in %d pdfs", updated.mixtures.num_components, updated.mixtures.num_pdfs)
