"""The loop for work that is too quick to be done an utterance at a time.

Threads that each make many short calls spend their time handing over the interpreter's lock. So one thread
at a time reads and checks a batch of utterances, while the others make a few long calls for theirs.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np

from dtk.core.arrays import Array, joined, offsets_of, spans
from dtk.core.batch import batched
from dtk.core.errors import UnusableUtterance
from dtk.core.scores import Scores
from dtk.models.model import Model
from dtk.stages.threads import in_turns
from dtk.stages.utterances import Item, Job, Result, Tally

BATCH_FRAMES = 16_000  # Gathering a pdf's frames is quick only while they all fit in the cache.
Skip = Callable[[str, object], None]
_Entry = tuple[str, Array, Item]


@dataclass(frozen=True, eq=False)
class Scored(Generic[Item]):
    """Utterances whose scores are joined end to end, each with an item such as its graph."""

    keys: Sequence[str]
    items: Sequence[Item]
    lengths: Array
    scores: Scores
    skip: Skip

    def by_key(self) -> dict[str, Scores]:
        bounds = offsets_of(self.lengths).tolist()
        return dict(zip(self.keys, map(self.scores.at, map(slice, bounds, bounds[1:]))))

    def selected(self, indices: Sequence[int]) -> "Scored[Item]":
        """Some of the utterances, in the same order."""
        if len(indices) == len(self.keys):
            return self
        keys, items = [self.keys[index] for index in indices], [self.items[index] for index in indices]
        starts, lengths = (each[np.array(indices, int)] for each in (offsets_of(self.lengths), self.lengths))
        return Scored(keys, items, lengths, self.scores.at(spans(starts, lengths)), self.skip)

    def with_items(self, results: Sequence[Result | UnusableUtterance]) -> "Scored[Result]":
        """The utterances that have a result. The others are skipped."""
        usable = []
        for index, (key, result) in enumerate(zip(self.keys, results)):
            if isinstance(result, UnusableUtterance):
                self.skip(key, result)
            else:
                usable.append(index)
        batch: Scored[Any] = self
        return replace(batch, items=results).selected(usable)


def work_in_batches(
    model: Model,
    fetch: Callable[[str, Array], Item],
    work: Callable[[Scored[Item]], Iterable[Result]],
    consume: Callable[[Result], None],
    utterances: Iterable[tuple[str, Array]],
    job: Job,
    frames: int = BATCH_FRAMES,
) -> None:
    """`fetch(key, feats)` gives an utterance's item, or raises UnusableUtterance.

    The threads `consume` all that `work` yields, one at a time and in order.
    """
    tally = Tally(job)

    def fetched() -> Iterator[_Entry[Item]]:
        for key, feats in tally.counted(utterances):
            try:
                yield key, feats, fetch(key, feats)
            except UnusableUtterance as cause:
                tally.skip(key, cause)

    def attempt(entries: list[_Entry[Item]]) -> list[Result]:
        batch = _scored(model, entries, tally.skip)
        return list(work(batch)) if batch else []

    def consume_all(results: list[Result]) -> None:
        for result in results:
            consume(result)

    in_turns(attempt, consume_all, batched(fetched(), frames, lambda entry: len(entry[1])), job.num_threads)
    tally.close()


def _scored(model: Model, entries: list[_Entry[Item]], skip: Skip) -> Scored[Item] | None:
    def together(entries: list[_Entry[Item]]) -> Scored[Item]:
        keys, feats, items = zip(*entries)
        lengths = np.array([len(each) for each in feats])
        return Scored(keys, items, lengths, model.score(joined(feats), lengths), skip)

    if all(len(feats) and feats.shape[1] == model.dim for _, feats, _ in entries):
        with suppress(UnusableUtterance):
            return together(entries)
    usable = []
    for entry in entries:  # Something is wrong, and scoring each by itself shows what.
        try:
            model.score(entry[1])
            usable.append(entry)
        except UnusableUtterance as cause:
            skip(entry[0], cause)
    return together(usable) if usable else None
