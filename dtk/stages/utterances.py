"""The loop that every stage runs: utterances in order, on threads, with the unusable ones listed."""

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, TypeVar

from dtk.core.arrays import Array
from dtk.core.checks import check_positive, check_range
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.shard import Shard
from dtk.io.codecs import FEATURES
from dtk.io.tables import read_table
from dtk.stages.threads import in_order

log = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    """Which utterances a stage takes, and how."""

    shard: Annotated[Shard, "Take part I of N of the utterances, balanced by duration."] = Shard()
    num_threads: Annotated[int, "Threads to work on; the result does not depend on them."] = 1
    max_skipped: Annotated[float, "Fail if more than this share of the utterances is skipped."] = 0.5

    def __post_init__(self) -> None:
        check_positive(num_threads=self.num_threads)
        check_range(0, 1, max_skipped=self.max_skipped)


class Tally:
    """Counts utterances and lists the skipped ones. Threads may share it."""

    def __init__(self, job: Job) -> None:
        self._max_skipped = job.max_skipped
        self._lock = threading.Lock()
        self._shows_progress = sys.stderr.isatty() and threading.current_thread() is threading.main_thread()
        self.seen = 0
        self.skipped: dict[str, str] = {}

    def counted(self, items: Iterable[Item]) -> Iterator[Item]:
        """Pass the utterances through, showing progress on a terminal."""
        if self._shows_progress:
            from tqdm import tqdm

            items = tqdm(items, unit=" utterances", delay=1, leave=False)
        for item in items:
            self.seen += 1
            yield item

    def skip(self, key: str, cause: object) -> None:
        with self._lock:
            self.skipped[key] = str(cause)
        log.warning("skipped %s: %s", key, cause)

    def close(self) -> None:
        """Report the counts, and fail if too many were skipped. Call it before the output is committed."""
        if len(self.skipped) > self._max_skipped * self.seen:
            key, cause = min(self.skipped.items())
            raise DtkError(
                f"skipped {len(self.skipped)} of {self.seen} utterances, "
                f"more than --max-skipped={self._max_skipped:g} allows ({key}: {cause})"
            )
        log.info("done %d utterances, skipped %d", self.seen - len(self.skipped), len(self.skipped))


def each_utterance(
    work: Callable[[str, Item], Result], table: Iterable[tuple[str, Item]], job: Job
) -> Iterator[tuple[str, Result]]:
    """Yield each key with `work(key, value)`, skipping those for which it raises UnusableUtterance."""
    tally = Tally(job)

    def attempt(entry: tuple[str, Item]) -> list[tuple[str, Result]]:
        try:
            return [(entry[0], work(*entry))]
        except UnusableUtterance as cause:
            tally.skip(entry[0], cause)
            return []

    for results in in_order(attempt, tally.counted(table), job.num_threads):
        yield from results
    tally.close()


def checked_features(rspecifier: str, job: Job) -> Iterator[tuple[str, Array]]:
    """The job's features, which must all have one dimension."""
    dim = 0
    for key, feats in read_table(rspecifier, FEATURES, job.shard):
        if feats.size and feats.shape[1] != (dim := dim or feats.shape[1]):
            raise DtkError(f"{rspecifier}: {key} has dimension {feats.shape[1]}, but those before it {dim}")
        yield key, feats
