"""What a Kaldi lang folder says about words and phones. Its lexicon is in dtk.graph.lexicon."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError, UnusableUtterance, naming
from dtk.hmm.topology import Topology, read_topology, write_topology
from dtk.hmm.transitions import Transitions
from dtk.io.files import write_text
from dtk.io.symbols import Symbols
from dtk.io.text import numbered_lines

POSITIONS = {"_B": "begin", "_E": "end", "_I": "internal", "_S": "singleton"}
BOUNDARIES = ("nonword", *POSITIONS.values())
BACKOFF = "#0"
SENTENCE_MARKS = ("<s>", "</s>")
MAX_WORDS = 100_000
_NOT_WORDS = (BACKOFF, *SENTENCE_MARKS)
_POSITION_SUFFIX = re.compile(r"(?<=.)_[BEIS]$")


class Root(NamedTuple):
    """Phones that share a tree root: whether their pdf classes share it too, and whether it may be split."""

    shared: bool
    split: bool
    phones: list[int]


@dataclass(frozen=True, eq=False)
class Lang:
    """All phones and words here are ids."""

    words: Symbols
    phones: Symbols
    topology: Topology
    silence_phones: list[int]
    context_independent: list[int]
    optional_silence: int  # 0 if there is none
    unknown_word: int  # 0 if there is none
    disambig: list[int]  # #0, #1, ... among the phones
    word_boundaries: dict[int, str]  # Each phone's place among BOUNDARIES; empty without position suffixes.
    phone_sets: list[list[int]]  # Phones that share their pdfs in a monophone model.
    roots: list[Root]
    extra_questions: list[list[int]]

    @cached_property
    def base_names(self) -> dict[int, str]:
        """Each phone's name without its position suffix."""
        names = {phone: self.phones.names[phone] for phone in self.topology.phones}
        if not self.word_boundaries:
            return names
        return {phone: _POSITION_SUFFIX.sub("", name) for phone, name in names.items()}

    @cached_property
    def base_phones(self) -> Array:
        """By phone id, the lowest id among its position-dependent variants."""
        bases = np.zeros(max(self.base_names) + 1, np.int32)
        firsts: dict[str, int] = {}
        for phone, name in self.base_names.items():
            bases[phone] = firsts.setdefault(name, phone)
        return bases

    def word_ids(self, words: Sequence[str], unknown: Counter[str] | None = None) -> list[int]:
        """Words that the lexicon lacks become the unknown word, and are counted in `unknown`."""
        if len(words) > MAX_WORDS:
            raise UnusableUtterance(f"{len(words):,} words are more than the limit of {MAX_WORDS:,}")
        ids = [0 if word in _NOT_WORDS else self.words.ids.get(word, 0) for word in words]
        missing = [word for word, number in zip(words, ids) if not number]
        if missing and unknown is not None:
            unknown.update(missing)
        if missing and not self.unknown_word:
            raise UnusableUtterance(f"{missing[0]} is not in the lexicon, which has no unknown word")
        return [number or self.unknown_word for number in ids]

    def word_spans(self, phones: Iterable[int]) -> list[tuple[int, int]]:
        """Where each word's phones start and end. There are none without position-dependent phones."""
        spans: list[tuple[int, int]] = []
        for number, phone in enumerate(phones):
            place = self.word_boundaries.get(phone, "nonword")
            if place in ("begin", "singleton"):
                spans.append((number, number + 1))
            elif place != "nonword" and spans:
                spans[-1] = spans[-1][0], number + 1
        return spans

    def check_model(self, transitions: Transitions) -> None:
        ours, theirs = self.topology.phones, transitions.topology.phones
        if ours != theirs:
            raise DtkError(
                f"the model was made with another lang folder: it has {len(theirs)} phones, "
                f"and the folder has {len(ours)}"
            )

    @classmethod
    def for_model(cls, folder: Path | str, transitions: Transitions) -> "Lang":
        lang = cls.read(folder)
        with naming(folder):
            lang.check_model(transitions)
        return lang

    @classmethod
    def read(cls, folder: Path | str) -> "Lang":
        folder = Path(folder)
        if not (folder / "phones.txt").is_file():
            raise DtkError(f"{folder}: not a lang folder, as it has no phones.txt; prepare-lang makes one")
        words, phones = Symbols.read(folder / "words.txt"), Symbols.read(folder / "phones.txt")
        topology = read_topology(folder / "topo")
        if unnamed := [phone for phone in topology.phones if phone not in phones.names]:
            raise DtkError(f"{folder / 'topo'}: phone {unnamed[0]} is not in phones.txt")

        def lines(name: str) -> list[tuple[str, list[str]]]:
            path = folder / name
            found = numbered_lines(path) if path.exists() else ()
            return [(f"{path}:{number}", line.split()) for number, line in found]

        def sets(name: str) -> list[list[int]]:
            return [parse_ids(place, fields, topology.hmms) for place, fields in lines(f"phones/{name}.int")]

        def flat(name: str, known: Container[int] = topology.hmms) -> list[int]:
            return [each for place, fields in lines(name) for each in parse_ids(place, fields, known)]

        boundaries, roots = {}, []
        for place, fields in lines("phones/word_boundary.int"):
            if len(fields) != 2 or fields[1] not in BOUNDARIES:
                raise DtkError(f"{place}: expected a phone and one of {', '.join(BOUNDARIES)}")
            boundaries[parse_ids(place, fields[:1], topology.hmms)[0]] = fields[1]
        for place, fields in lines("phones/roots.int"):
            if not re.match(r"(not-)?shared (not-)?split \S", " ".join(fields)):
                raise DtkError(f"{place}: expected shared or not-shared, split or not-split, and phones")
            members = parse_ids(place, fields[2:], topology.hmms)
            roots.append(Root(fields[0] == "shared", fields[1] == "split", members))
        phone_sets = sets("sets") or [[phone] for phone in topology.phones]
        return cls(
            words,
            phones,
            topology,
            silence_phones=flat("phones/silence.int"),
            context_independent=flat("phones/context_indep.int"),
            optional_silence=max(flat("phones/optional_silence.int"), default=0),
            unknown_word=max(flat("oov.int", words.names), default=0),
            disambig=flat("phones/disambig.int", phones.names),
            word_boundaries=boundaries,
            phone_sets=phone_sets,
            roots=roots or [Root(True, True, members) for members in phone_sets],
            extra_questions=sets("extra_questions"),
        )

    def write(self, folder: Path) -> None:
        """Write every file that does not depend on the pronunciations."""
        (folder / "phones").mkdir(parents=True, exist_ok=True)

        def listing(name: str, rows: Sequence[Sequence[int | str]], symbols: Symbols = self.phones) -> None:
            """Ids go to name.int, and their names to name.txt."""
            named = [[symbols.names[cell] if isinstance(cell, int) else cell for cell in row] for row in rows]
            for suffix, table in (("int", rows), ("txt", named)):
                write_rows(folder / f"{name}.{suffix}", table)

        for name, phones in {
            "silence": self.silence_phones,
            "nonsilence": sorted(set(self.topology.phones) - set(self.silence_phones)),
            "optional_silence": [self.optional_silence] if self.optional_silence else [],
            "context_indep": self.context_independent,
            "disambig": self.disambig,
        }.items():
            listing(f"phones/{name}", [[phone] for phone in phones])
            write_text(folder / f"phones/{name}.csl", ":".join(map(str, phones)) + "\n")
        listing("phones/sets", self.phone_sets)
        listing("phones/extra_questions", self.extra_questions)
        roots: list[Sequence[int | str]] = [
            ("not-" * (not r.shared) + "shared", "not-" * (not r.split) + "split", *r.phones)
            for r in self.roots
        ]
        listing("phones/roots", roots)
        if self.word_boundaries:
            listing("phones/word_boundary", list(self.word_boundaries.items()))
        else:  # Kaldi's scripts take the file's presence to mean position-dependent phones.
            for suffix in ("int", "txt"):
                (folder / f"phones/word_boundary.{suffix}").unlink(missing_ok=True)
        listing("oov", [[self.unknown_word]] if self.unknown_word else [], self.words)
        write_rows(folder / "phones/wdisambig.txt", [[BACKOFF]])
        write_rows(folder / "phones/wdisambig_phones.int", [[self.phones.ids[BACKOFF]]])
        write_rows(folder / "phones/wdisambig_words.int", [[self.words.ids[BACKOFF]]])
        write_topology(folder / "topo", self.topology)
        self.words.write(folder / "words.txt")
        self.phones.write(folder / "phones.txt")


def parse_ids(place: str, fields: Sequence[str], known: Container[int]) -> list[int]:
    for field in fields:
        if not (field.isdecimal() and len(field) < 11 and int(field) in known):
            raise DtkError(f"{place}: {field} is not an id that this lang folder defines")
    return list(map(int, fields))


def write_rows(path: Path, rows: Iterable[Sequence[object]]) -> None:
    write_text(path, "".join(" ".join(map(str, row)) + "\n" for row in rows))
