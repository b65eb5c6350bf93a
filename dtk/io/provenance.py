"""Which jobs some statistics came from, so that none is lost or counted twice."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from dtk.core.errors import DtkError
from dtk.core.shard import Shard


@dataclass(frozen=True)
class Part:
    """One job's contribution. Jobs over data that were split beforehand are each shard 1/1."""

    source: str  # the data, as the job was given them
    shard: Shard
    digest: str  # of the sums; empty if they are all 0


class Ledger:
    """The parts seen so far, with the file that held each."""

    def __init__(self) -> None:
        self._files: dict[object, str] = {}
        self._sources: dict[str, tuple[str, int, set[int]]] = {}

    def add(self, name: str, parts: Iterable[Part]) -> None:
        """Refuse a part that is already there, or that overlaps the others."""
        for part in parts:
            first, count, present = self._sources.setdefault(part.source, (name, part.shard.count, set()))
            if part.shard.count != count:
                raise DtkError(f"{name} is shard {part.shard}, but {first} is from a split into {count}")
            present.add(part.shard.index)
            identity = (part.source, part.shard) if count > 1 else part.digest
            if identity and identity in self._files:
                what = f"shard {part.shard}" if count > 1 else "the statistics"
                raise DtkError(f"{name} repeats {what} of {self._files[identity]}")
            self._files[identity] = name

    def check_complete(self) -> None:
        incomplete = sorted(
            (-len(present), first, source, count)
            for source, (first, count, present) in self._sources.items()
            if len(present) < count
        )
        if not incomplete:
            return
        _, first, source, count = incomplete[0]
        present = self._sources[source][2]
        missing = [
            f"{index}/{count}" for index in islice((i for i in range(1, count + 1) if i not in present), 8)
        ]
        more = count - len(present) - len(missing)
        listed = ", ".join(missing) + (f" and {more} more" if more else "")
        stray = "".join(f"; {name} is of other data, {data}" for _, name, data, _ in incomplete[1:2])
        raise DtkError(f"missing shard {listed} of {source}, of which {first} is a part{stray}")
