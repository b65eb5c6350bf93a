"""Divides a table's entries among jobs, by size. Every job works out the same division by itself."""

from collections import Counter
from collections.abc import Iterable, Mapping

from dtk.core.shard import Shard

Groups = Mapping[str, str]  # Keys of the same group, such as a speaker's utterances, stay together.


def divide(sizes: Mapping[str, float], count: int, groups: Groups | None = None) -> dict[str, int]:
    """Each key's shard, from 1. Shards are runs, each within one entry or group of an equal share."""
    totals: Counter[tuple[bool, str]] = Counter()
    for key, size in sizes.items():
        totals[_group(key, groups)] += max(1, round(size))
    whole, before, shards = totals.total(), 0, {}
    for group, total in totals.items():
        shards[group] = 1 + count * (2 * before + total) // (2 * whole)  # where its middle falls
        before += total
    return {key: shards[_group(key, groups)] for key in sizes}


def or_average(known: Mapping[str, float], keys: Iterable[str]) -> dict[str, float]:
    """Each key's size. One that is not known counts as average."""
    average = sum(known.values()) / max(1, len(known))
    return {key: known.get(key, average) for key in keys}


def keys_of_shard(sizes: Mapping[str, float], shard: Shard, groups: Groups | None = None) -> list[str]:
    return [key for key, index in divide(sizes, shard.count, groups).items() if index == shard.index]


class Dealer:
    """Divides a stream of unknown size: each new entry or group goes to the lightest shard so far."""

    def __init__(self, count: int, groups: Groups | None) -> None:
        self._count = count
        self._groups = groups
        self._loads: Counter[int] = Counter()
        self._shards: dict[tuple[bool, str], int] = {}

    def shard_of(self, key: str) -> int:
        group = _group(key, self._groups)
        if group not in self._shards:
            unused = len(self._loads) < self._count
            self._shards[group] = (
                len(self._loads) + 1 if unused else min(self._loads, key=self._loads.__getitem__)
            )
        return self._shards[group]

    def charge(self, index: int, size: int) -> None:
        self._loads[index] += size


def _group(key: str, groups: Groups | None) -> tuple[bool, str]:
    return (True, groups[key]) if groups and key in groups else (False, key)
