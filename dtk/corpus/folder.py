"""A folder of audio files, each beside a transcript of the same name."""

import os
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from dtk.core.errors import DtkError
from dtk.corpus.words import words_in
from dtk.hmm.lang import MAX_WORDS
from dtk.io.audio import audio_extent
from dtk.io.text import normalised, numbered_lines
from dtk.io.textgrid import Interval, read_textgrid

# Each in order of preference. The last few cannot be decoded, and are here to be reported.
_AUDIO = ".wav .flac .sph .aiff .aif .au .caf .ogg .opus .mp3 .m4a .aac .wma .webm .mp4 .amr"
AUDIO_SUFFIXES, TEXT_SUFFIXES = _AUDIO.split(), [".lab", ".txt", ".textgrid"]
_NOT_SPEECH = re.compile(r"(.* - )?(phones|notes)", re.IGNORECASE)
_MAX_TRANSCRIPT_BYTES = 20 << 20


@dataclass(frozen=True)
class Recording:
    key: str
    path: Path
    duration: float
    rate: int


@dataclass(frozen=True)
class Utterance:
    key: str
    speaker: str
    recording: Recording
    words: tuple[str, ...]
    start: float
    end: float
    tier: str = ""  # Its tier's name, in a TextGrid that has several.


class Problem(NamedTuple):
    status: Literal["failed", "suspect"]
    path: Path
    utterance: str
    reason: str


@dataclass
class Corpus:
    folder: Path
    utterances: list[Utterance] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def sample_rate(self) -> int:
        return training_rate(each.recording.rate for each in self.utterances)

    def fail(self, utterance: Utterance, reason: object) -> None:
        self.problems.append(Problem("failed", utterance.recording.path, utterance.key, str(reason)))

    def require(self, usable: object) -> None:
        if not usable:
            first = min(self.problems)
            raise DtkError(f"{self.folder}: no recording can be used ({first.path.name}: {first.reason})")


def training_rate(rates: Iterable[int]) -> int:
    """The rate whose band all these recordings have."""
    return 16000 if all(rate >= 16000 for rate in rates) else 8000


def read_corpus(folder: Path, vocabulary: Container[str] = (), skipped: Path | None = None) -> Corpus:
    """Everything under the folder but `skipped`. A file that cannot be used is a problem, not an error."""
    corpus, keys = Corpus(Path(os.path.abspath(folder))), _Keys()
    if not corpus.folder.is_dir():
        raise DtkError(f"{folder}: no such folder")
    lone_texts = []
    for files in _same_named(corpus.folder, {Path(skipped).resolve()} if skipped else set()):
        audio, texts = ([files[s] for s in kind if s in files] for kind in (AUDIO_SUFFIXES, TEXT_SUFFIXES))
        if not audio:
            lone_texts += texts[:1]
            continue
        key = keys.new(*audio[0].relative_to(corpus.folder).with_suffix("").parts)
        try:
            if not texts:
                raise DtkError("it has no .txt, .lab or .TextGrid file of the same name")
            recording = Recording(key, audio[0], *audio_extent(audio[0]))
            for utterance in _utterances(corpus.folder, recording, texts[0], vocabulary, keys):
                if 0 < len(utterance.words) <= MAX_WORDS:
                    corpus.utterances.append(utterance)
                else:
                    count = f"over {MAX_WORDS:,}" if utterance.words else "no"
                    corpus.fail(utterance, f"its transcript has {count} words")
        except (DtkError, OSError) as error:
            corpus.problems.append(Problem("failed", audio[0], key, str(error)))
    if not (corpus.utterances or corpus.problems):
        raise DtkError(f"{folder}: it holds no audio files, such as .wav, .flac or .mp3")
    corpus.require(corpus.utterances)
    corpus.problems += (Problem("failed", path, "-", "no audio file has its name") for path in lone_texts)
    return corpus


def _same_named(folder: Path, visited: set[Path]) -> Iterator[dict[str, Path]]:
    """The files of each stem, by lower-case suffix."""
    if (real := folder.resolve()) in visited:
        return
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    stems: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in paths:
        if path.is_file() or not path.exists():  # A broken link is worth a mention.
            stems[normalised(path.stem)][path.suffix.lower()] = path
    yield from stems.values()
    for path in filter(Path.is_dir, paths):
        yield from _same_named(path, visited | {real})


class _Keys:
    """Names without white space, which differ even where only that told them apart."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, *parts: str) -> str:
        key, copy = key_of(*parts), 1
        while key in self._taken:
            copy += 1
            key = f"{key_of(*parts)}.{copy}"
        self._taken.add(key)
        return key


def key_of(*parts: str) -> str:
    name = normalised("-".join(filter(None, parts)))
    return "".join(c if c.isprintable() and c not in " ;" else "_" for c in name) or "_"


def _utterances(
    root: Path, recording: Recording, transcript: Path, vocabulary: Container[str], keys: _Keys
) -> list[Utterance]:
    if transcript.stat().st_size > _MAX_TRANSCRIPT_BYTES:
        raise DtkError(f"{transcript}: it is larger than the limit of {_MAX_TRANSCRIPT_BYTES >> 20} MB")
    place = recording.path.parent.relative_to(root).parts
    if transcript.suffix.lower() != ".textgrid":
        words = words_in(" ".join(line for _, line in numbered_lines(transcript)), vocabulary)
        speaker = key_of(*place or [root.name])
        return [Utterance(recording.key, speaker, recording, tuple(words), 0.0, recording.duration)]
    tiers, utterances, names = _speech_tiers(transcript), [], _Keys()
    for name, intervals in tiers:
        tier = names.new(name) if len(tiers) > 1 else ""
        speaker = key_of(*place, tier if place else tier or name)
        for number, (start, end, label) in enumerate(intervals, 1):
            key, words = keys.new(recording.key, tier, f"{number:04}"), words_in(label, vocabulary)
            utterances.append(Utterance(key, speaker, recording, tuple(words), max(start, 0.0), end, tier))
    return utterances


def _speech_tiers(path: Path) -> list[tuple[str, list[Interval]]]:
    tiers = [(name, sorted(each)) for name, each in read_textgrid(path) if not _NOT_SPEECH.fullmatch(name)]
    for name, intervals in tiers:
        for before, after in pairwise(intervals):
            if after.start < before.end - 1e-6:
                raise DtkError(f"{path}: two intervals of the tier {name} overlap at {after.start:g} s")
    if not (tiers := [(name, intervals) for name, intervals in tiers if intervals]):
        raise DtkError(f"{path}: no interval has a transcript")
    return tiers
