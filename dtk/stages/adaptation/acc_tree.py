from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import batched
from dtk.feat.pipeline import check_usable
from dtk.hmm.alignment import check_frames
from dtk.hmm.context_stats import ContextStats, frame_events
from dtk.hmm.lang import Lang
from dtk.io.codecs import INTS
from dtk.io.stats import Sums, write_sums
from dtk.io.tables import lookup_table
from dtk.models.files import read_model
from dtk.stages.adaptation._sums import tree_matrices
from dtk.stages.utterances import Job, checked_features, each_utterance

_UTTERANCES_AT_ONCE = 16


def acc_tree(
    model: str,
    feats_rspec: str,
    ali_rspec: str,
    stats_out: str,
    *,
    lang: Annotated[Path | None, "The lang folder, whose silence phones then ignore their context."] = None,
    job: Job = Job(),
) -> None:
    """Sum the frames of each HMM state of each triphone, for build-tree.

    MODEL is the one that made the alignments. The features are those of the new system.

        dtk acc-tree --lang=data/lang exp/mono/final.mdl scp:feats.scp ark:exp/mono/ali.ark exp/tri/tree.stats
    """
    aligner = read_model(model)
    transitions = aligner.transitions
    alone = Lang.for_model(lang, transitions).context_independent if lang else []
    context_free = np.isin(transitions.phones, alone)
    with lookup_table(ali_rspec, INTS) as alignments:

        def label(key: str, feats: Array) -> tuple[Array, Array]:
            check_usable(feats)
            check_frames(alignment := alignments.require(key), len(feats))
            return frame_events(transitions, alignment, context_free), feats

        utterances = each_utterance(label, checked_features(feats_rspec, job), job)
        stats = _pooled(utterance for _, utterance in utterances)
    matrices = tree_matrices(stats) if stats else {}
    write_sums(stats_out, Sums("tree", aligner.fingerprint, matrices), job.shard, feats_rspec)


def _pooled(utterances: Iterator[tuple[Array, Array]]) -> ContextStats | None:
    parts: list[ContextStats] = []
    for batch in batched(utterances, _UTTERANCES_AT_ONCE):
        parts.append(ContextStats.of(*map(np.concatenate, zip(*batch))))
        # Pooling whenever the rest outgrow the first part bounds both the memory and the copying.
        if sum(len(part.events) for part in parts) > 3 * len(parts[0].events):
            parts = [ContextStats.joined(parts)]
    return ContextStats.joined(parts) if parts else None
