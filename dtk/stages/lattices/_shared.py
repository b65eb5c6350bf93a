"""What the lattice commands share."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.lattice import Lattice
from dtk.hmm.lang import Lang
from dtk.io.codecs import Codec
from dtk.io.lattices import LATTICE
from dtk.io.tables import read_table, table_writer, write_table
from dtk.lattice.paths import NO_PATH
from dtk.lattice.vocabulary import non_words
from dtk.scoring.errors import Errors, Transcripts, compare
from dtk.stages.utterances import Job, each_utterance

log = logging.getLogger(__name__)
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


def write_columns(rows: Iterable[tuple[str, Sequence[Any]]], *tables: tuple[str, Codec[Any]]) -> None:
    """Write each key's values to their own (wspecifier, codec); an empty wspecifier drops its column."""
    with ExitStack() as stack:
        writers = {
            column: stack.enter_context(table_writer(*table))
            for column, table in enumerate(tables)
            if table[0]
        }
        for key, values in rows:
            for column, write in writers.items():
                write(key, values[column])


def unscored_words(lang: Lang, references: Transcripts) -> set[int]:
    """The non-word symbols, but for any that the references use."""
    used = {lang.words.get(word) for word in set().union(*references.values())}
    return {word for word in non_words(lang) if word == 0 or word not in used}


def total_errors(references: Transcripts, hypotheses: Transcripts, rspec: str, job: Job) -> Errors:
    """A reference without a lattice counts as deletions, unless it may belong to another shard."""
    if job.shard.count > 1:
        references = {key: words for key, words in references.items() if key in hypotheses}
    if not hypotheses.keys() & references.keys():
        raise DtkError(f"{rspec}: none of its {len(hypotheses)} lattices has a key of the reference text")
    comparison = compare(references, hypotheses)
    if missing := comparison.missing:
        log.warning(
            "%d references, such as %s, have no lattice: counted as deletions", len(missing), missing[0]
        )
    if unexpected := comparison.unexpected:
        log.warning("%d lattices, such as %s, have no reference: not scored", len(unexpected), unexpected[0])
    return comparison.overall
