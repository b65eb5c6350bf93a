from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.checks import check_range
from dtk.core.errors import DtkError
from dtk.core.stats import Stats
from dtk.hmm.alignment import check_frames, phone_segments
from dtk.io.codecs import FEATURES, INTS
from dtk.io.stats import write_stats
from dtk.io.tables import lookup_table, read_table
from dtk.models.files import read_model
from dtk.models.memm import Memm
from dtk.models.memm_stats import MIN_POST, memm_stats
from dtk.stages.accumulation import keyed_batches, log_objective
from dtk.stages.feature_settings import check_features
from dtk.stages.threads import in_order
from dtk.stages.utterances import Job, each_utterance

_BATCH_SCORES = 1 << 19  # frames times pdfs


def acc_memm(
    model: str,
    feats_rspec: str,
    ali_rspec: str,
    stats_out: str,
    *,
    min_post: Annotated[float, "Leave smaller local posteriors out of the statistics."] = MIN_POST,
    job: Job = Job(),
) -> None:
    """Accumulate the gradient of the alignments' log probability under an MEMM.

    dtk acc-memm 0.mdl scp:feats.scp ark:ali.ark 0.stats
    """
    check_range(0, 0.01, min_post=min_post)
    check_features(model, feats_rspec)
    if not isinstance(memm := read_model(model), Memm):
        raise DtkError(f"{model}: the model is not an MEMM; init-memm makes one")
    paths: dict[str, Array] = {}
    with lookup_table(ali_rspec, INTS) as alignments:

        def checked(key: str, feats: Array) -> Array:
            memm.hmm.mixtures.family.check(feats)
            phone_segments(memm.transitions, alignment := alignments.require(key))
            check_frames(alignment, len(feats))
            paths[key] = alignment
            return feats

        def work(batch: dict[str, Array]) -> Stats:
            alignment = np.concatenate([paths.pop(key) for key in batch])
            return memm_stats(memm, Batch.of(list(batch.values())), alignment, min_post)

        usable = each_utterance(checked, read_table(feats_rspec, FEATURES, job.shard), job)
        batches = keyed_batches(usable, _BATCH_SCORES // len(memm.jumps))
        nothing = Stats(memm.fingerprint, {}, {"objective": 0, "frames": 0, "utterances": 0})
        stats = sum(in_order(work, batches, job.num_threads), nothing)
    log_objective(stats)
    write_stats(stats_out, stats, job.shard, feats_rspec)
