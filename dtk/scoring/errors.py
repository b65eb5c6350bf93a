"""Errors of hypotheses against references. Every report takes its counts from the one alignment here."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError

Pair = tuple[str | None, str | None]
Transcripts = Mapping[str, Sequence[str]]
MAX_CELLS = 2**31  # Reference length times hypothesis length, in one utterance.


@dataclass(frozen=True)
class Errors:
    """Counts for one utterance or many. `total` is the number of reference tokens."""

    insertions: int = 0
    deletions: int = 0
    substitutions: int = 0
    total: int = 0

    @property
    def errors(self) -> int:
        return self.insertions + self.deletions + self.substitutions

    @property
    def percent(self) -> float:
        return 100 * self.errors / self.total if self.total else (np.inf if self.errors else 0.0)

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(*(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values())))

    def line(self, name: str = "WER") -> str:
        """As Kaldi's compute-wer prints it."""
        kinds = f"{self.insertions} ins, {self.deletions} del, {self.substitutions} sub"
        return f"%{name} {self.percent:.2f} [ {self.errors} / {self.total}, {kinds} ]"


@dataclass(frozen=True)
class Comparison:
    """Hypotheses beside their references. Everything is in the order of the sorted reference keys."""

    references: Transcripts
    hypotheses: Transcripts
    utterances: dict[str, Errors]

    @cached_property
    def overall(self) -> Errors:
        return sum(self.utterances.values(), Errors())

    @property
    def missing(self) -> list[str]:
        """References with no hypothesis; their words count as deletions."""
        return [key for key in sorted(self.references) if key not in self.hypotheses]

    @property
    def unexpected(self) -> list[str]:
        """Hypotheses with no reference; they are not scored."""
        return sorted(key for key in self.hypotheses if key not in self.references)

    @property
    def wrong_sentences(self) -> int:
        return sum(counts.errors > 0 for counts in self.utterances.values())

    def counts(self) -> Array:
        """A row (errors, reference tokens) for each utterance."""
        return np.array([(each.errors, each.total) for each in self.utterances.values()]).reshape(-1, 2)

    def alignment(self, key: str) -> list[Pair]:
        return align(self.references[key], self.hypotheses.get(key, ()))

    def by_character(self) -> "Comparison":
        """The same comparison on characters, not counting spaces."""
        sides = self.references, self.hypotheses
        spelled = compare(*({key: "".join(words) for key, words in side.items()} for side in sides))
        return spelled.of_utterances(self.utterances)

    def of_utterances(self, keys: Container[str]) -> "Comparison":
        """With only these utterances counted."""
        return replace(
            self, utterances={key: counts for key, counts in self.utterances.items() if key in keys}
        )


def compare(references: Transcripts, hypotheses: Transcripts) -> Comparison:
    """Scores token sequences by key."""
    utterances = {
        key: count_errors(references[key], hypotheses.get(key, ()), key) for key in sorted(references)
    }
    return Comparison(references, hypotheses, utterances)


def count_errors(reference: Sequence[str], hypothesis: Sequence[str], key: str = "an utterance") -> Errors:
    import kaldialign

    if len(reference) * len(hypothesis) > MAX_CELLS:
        raise DtkError(
            f"{key}: {len(reference)} and {len(hypothesis)} tokens are too many to align; split it"
        )
    counts = kaldialign.edit_distance(reference, hypothesis)
    return Errors(counts["ins"], counts["del"], counts["sub"], len(reference))


def kind_of(pair: Pair) -> str:
    said, heard = pair
    if said == heard:
        return "correct"
    return "substitution" if said and heard else "deletion" if said else "insertion"


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    """(reference token, hypothesis token) pairs, with None for a gap.

    Ties are broken as in compute-wer, so the pairs add up to `count_errors`; kaldialign's own do not.
    """
    ids: dict[str, int] = {}
    said = np.array([ids.setdefault(token, len(ids)) for token in hypothesis], np.int32)
    steps = np.arange(len(hypothesis) + 1, dtype=np.int32)
    costs = [steps]
    for token in reference:
        row = costs[-1] + 1
        np.minimum(row[1:], costs[-1][:-1] + (said != ids.get(token, -1)), out=row[1:])
        costs.append(np.minimum.accumulate(row - steps) + steps)
    pairs: list[Pair] = []
    i, j = len(reference), len(hypothesis)
    while i or j:
        if j and costs[i][j] == costs[i][j - 1] + 1:
            pairs.append((None, hypothesis[j := j - 1]))
        elif costs[i][j] == costs[i - 1][j] + 1:
            pairs.append((reference[i := i - 1], None))
        else:
            pairs.append((reference[i := i - 1], hypothesis[j := j - 1]))
    return pairs[::-1]
