"""The loop that the lattice commands share."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from dtk.core.errors import UnusableUtterance
from dtk.core.lattice import Lattice
from dtk.io.lattices import LATTICE
from dtk.io.tables import read_table, write_table
from dtk.lattice.paths import NO_PATH
from dtk.stages.utterances import Job, each_utterance

Result = TypeVar("Result")


def each_lattice(
    work: Callable[[str, Lattice], Result], rspec: str, job: Job
) -> Iterator[tuple[str, Result]]:
    """`each_utterance` over a table of lattices, skipping those without a path."""

    def checked(key: str, lattice: Lattice) -> Result:
        if not lattice.num_arcs:
            raise UnusableUtterance(NO_PATH)
        return work(key, lattice)

    return each_utterance(checked, read_table(rspec, LATTICE, job.shard), job)


def map_lattices(work: Callable[[str, Lattice], Lattice], rspec: str, wspec: str, job: Job) -> None:
    write_table(wspec, LATTICE, each_lattice(work, rspec, job))
