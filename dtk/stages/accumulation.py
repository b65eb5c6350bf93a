"""The loop that every HMM accumulator runs: score, weigh, and add up in batches."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import batched
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.scores import Scores
from dtk.core.stats import Counts, Stats
from dtk.core.weights import Weights
from dtk.infer.accumulate import add_weights, component_weights, no_counts
from dtk.infer.scorer import check_entries
from dtk.io.codecs import FEATURES
from dtk.io.stats import write_stats
from dtk.io.tables import read_table
from dtk.models.model import Model
from dtk.stages.utterances import Job, Tally, in_order

log = logging.getLogger(__name__)
BATCH_FRAMES = 16_000


@dataclass(frozen=True, eq=False)
class Contribution:
    """One utterance's weights for each side of the statistics, and its "objective" and other tallies."""

    sides: dict[str, Weights]
    totals: dict[str, float]


Work = Callable[[str, Scores], Contribution]
# Takes a batch's scores by key and `skip(key, cause)`, and returns the contributions of those not skipped.
BatchWork = Callable[[dict[str, Scores], Callable[[str, object], None]], dict[str, Contribution]]


def one_at_a_time(work: Work) -> BatchWork:
    def each(batch: dict[str, Scores], skip: Callable[[str, object], None]) -> dict[str, Contribution]:
        contributions = {}
        for key, scores in batch.items():
            try:
                contribution = work(key, scores)
                for weights in contribution.sides.values():
                    check_entries(scores, weights.frame, weights.transition)
                contributions[key] = contribution
            except UnusableUtterance as cause:
                skip(key, cause)
        return contributions

    return each


def accumulate_stats(model: Model, work: Work, feats_rspec: str, stats_out: str, job: Job) -> None:
    """Write the statistics of the job's utterances. `work` may raise UnusableUtterance."""
    stats = gather_stats(model, one_at_a_time(work), read_table(feats_rspec, FEATURES, job.shard), job)
    log_objective(stats)
    write_stats(stats_out, stats, job.shard, feats_rspec)


def log_objective(stats: Stats) -> None:
    if stats.totals.get("frames") and "objective" in stats.totals:
        log.info("objective %.5f per frame over %d frames", stats.objective_per_frame, stats.totals["frames"])


def gather_stats(
    model: Model,
    work: BatchWork,
    utterances: Iterable[tuple[str, Array]],
    job: Job = Job(),
    frames: int = BATCH_FRAMES,
) -> Stats:
    """The statistics of some features. Batches are added in order, so threads do not change the sums."""
    tally = Tally(job)

    def weigh(batch: dict[str, Array]) -> tuple[list[dict[str, float]], list[tuple]]:
        scored = {}
        for key, feats in batch.items():
            try:
                scored[key] = model.score(feats)
            except UnusableUtterance as cause:
                tally.skip(key, cause)
        if not all(len(scores.rows) for scores in scored.values()):
            raise DtkError("this needs an HMM or an HCRF; acc-memm accumulates for an MEMM")
        contributions = work(scored, tally.skip) if scored else {}
        sizes = {key: {"frames": scored[key].num_frames, "utterances": 1} for key in contributions}
        # Gathering a pdf's frames is quick only while they all fit in the cache.
        groups = keyed_batches(((key, scored[key].frames) for key in contributions), BATCH_FRAMES)
        sides = [side for group in groups for side in _shared_out(group, scored, contributions)]
        return [each.totals | sizes[key] for key, each in contributions.items()], sides

    counts: dict[str, Counts] = {}
    totals = Counter(objective=0, frames=0, utterances=0)
    for tallies, sides in in_order(weigh, keyed_batches(tally.counted(utterances), frames), job.num_threads):
        for each in tallies:
            totals.update(each)
        for side, scores, weights, components in sides:
            if side not in counts:
                counts[side] = no_counts(scores)
            add_weights(counts[side], scores, weights, components)
    tally.close()
    return Stats(model.fingerprint, counts, dict(totals))


def _shared_out(
    group: dict[str, Array], scored: dict[str, Scores], contributions: dict[str, Contribution]
) -> Iterator[tuple[str, Scores, Weights, tuple[Array, ...]]]:
    """Each side's weights for a group of utterances joined end to end, and their shares by component."""
    first, lengths = next(iter(group)), list(map(len, group.values()))
    scores = replace(scored[first], frames=np.concatenate(list(group.values())))
    for side in contributions[first].sides:
        weights = Weights.joined([contributions[key].sides[side] for key in group], lengths)
        yield side, scores, weights, component_weights(scores, weights)


def keyed_batches(utterances: Iterable[tuple[str, Array]], frames: int) -> Iterator[dict[str, Array]]:
    return map(dict, batched(utterances, frames, lambda entry: len(entry[1])))
