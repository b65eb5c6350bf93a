"""The loop that every HMM accumulator runs: score, weigh, and add up in batches."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from dtk.core.arrays import Array
from dtk.core.batch import batched
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.scores import Scores
from dtk.core.stats import Counts, Stats
from dtk.core.weights import Weights
from dtk.infer.accumulate import add_weights, component_weights, no_counts, stacked, unstacked
from dtk.infer.scorer import check_entries
from dtk.io.codecs import FEATURES
from dtk.io.stats import write_stats
from dtk.io.tables import read_table
from dtk.models.model import Model
from dtk.stages.batches import BATCH_FRAMES, Scored, Skip, work_in_batches
from dtk.stages.utterances import Item, Job

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Contribution:
    """Some frames' weights for each side of the statistics, and their "objective" and other tallies."""

    sides: dict[str, Weights]
    totals: dict[str, float]


Weighed = tuple[Scored[Any], Contribution]  # the usable utterances of a batch, and what they add together
Weigh = Callable[[Scored[Item]], Iterable[Weighed]]
_SharedOut = tuple[
    Scored[Any], Contribution, Weights, tuple[Array, ...]
]  # and its sides, stacked and by component
Work = Callable[[str, Scores], Contribution]
# Takes a batch's scores by key and `skip(key, cause)`, and returns the contributions of those not skipped.
BatchWork = Callable[[dict[str, Scores], Skip], dict[str, Contribution]]


def one_at_a_time(work: Work) -> BatchWork:
    def each(batch: dict[str, Scores], skip: Skip) -> dict[str, Contribution]:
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


def accumulate_stats(
    model: Model,
    fetch: Callable[[str, Array], Item],
    weigh: Weigh[Item],
    feats_rspec: str,
    stats_out: str,
    job: Job,
) -> None:
    """Write the statistics of the job's utterances."""
    stats = gather_batches(model, fetch, weigh, read_table(feats_rspec, FEATURES, job.shard), job)
    log_objective(stats)
    write_stats(stats_out, stats, job.shard, feats_rspec)


def log_objective(stats: Stats) -> None:
    if stats.totals.get("frames") and "objective" in stats.totals:
        log.info("objective %.5f per frame over %d frames", stats.objective_per_frame, stats.totals["frames"])


def gather_batches(
    model: Model,
    fetch: Callable[[str, Array], Item],
    weigh: Weigh[Item],
    utterances: Iterable[tuple[str, Array]],
    job: Job,
    frames: int = BATCH_FRAMES,
) -> Stats:
    """The statistics of some features. Batches are added in order, so threads do not change the sums."""
    counts: Counts | None = None
    sides: dict[str, Counts] = {}  # parts of `counts`
    totals = Counter(objective=0, frames=0, utterances=0)

    def share_out(batch: Scored[Item]) -> Iterator[_SharedOut]:
        if not len(batch.scores.rows):
            raise DtkError("this needs an HMM or an HCRF; acc-memm accumulates for an MEMM")
        for part, added in weigh(batch):
            weights = stacked(part.scores, list(added.sides.values()))
            yield part, added, weights, component_weights(part.scores, weights, len(added.sides))

    def add(shared_out: _SharedOut) -> None:
        nonlocal counts
        part, added, weights, shares = shared_out
        totals.update(added.totals, frames=part.scores.num_frames, utterances=len(part.keys))
        if counts is None:
            counts = no_counts(part.scores, len(added.sides))
            sides.update(zip(added.sides, unstacked(counts, len(added.sides))))
        assert list(added.sides) == list(sides)
        add_weights(counts, part.scores, weights, shares)

    work_in_batches(model, fetch, share_out, add, utterances, job, frames)
    return Stats(model.fingerprint, sides, dict(totals))


def gather_stats(
    model: Model,
    work: BatchWork,
    utterances: Iterable[tuple[str, Array]],
    job: Job = Job(),
    frames: int = BATCH_FRAMES,
) -> Stats:
    """`gather_batches` for work that gives each utterance a contribution of its own."""

    def weigh(batch: Scored[None]) -> Iterator[Weighed]:
        contributions = work(batch.by_key(), batch.skip)
        usable = [index for index, key in enumerate(batch.keys) if key in contributions]
        for indices in batched(usable, BATCH_FRAMES, batch.lengths.item):
            part = batch.selected(indices)
            yield part, _joined([contributions[key] for key in part.keys], part.lengths.tolist())

    return gather_batches(model, lambda key, feats: None, weigh, utterances, job, frames)


def _joined(parts: list[Contribution], lengths: list[int]) -> Contribution:
    sides = {side: Weights.joined([part.sides[side] for part in parts], lengths) for side in parts[0].sides}
    return Contribution(sides, {name: sum(part.totals[name] for part in parts) for name in parts[0].totals})


def keyed_batches(utterances: Iterable[tuple[str, Array]], frames: int) -> Iterator[dict[str, Array]]:
    return map(dict, batched(utterances, frames, lambda entry: len(entry[1])))
