"""Kaldi's data folders."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from dtk.core.errors import DtkError
from dtk.io.files import Name, shown
from dtk.io.text import keyed_lines, read_keyed, read_script, write_keyed

log = logging.getLogger(__name__)
Value = TypeVar("Value")
PERTURBATION = "reco2perturbation"  # Each recording's speed and volume factors; "1 1" if it is absent.
# The other files that are carried along, by what their keys are.
_EXTRAS = {
    "utterances": ("utt2dur", "utt2num_frames", "utt2uniq", "utt2lang", "vad.scp"),
    "speakers": ("spk2gender", "spk2age", "cmvn.scp"),
    "recordings": ("reco2dur", "reco2file_and_channel", PERTURBATION),
}


class Segment(NamedTuple):
    recording: str
    start: float  # seconds
    end: float  # seconds, or -1 for the end of the recording

    def __str__(self) -> str:
        return f"{self.recording} {self.start} {self.end}"


def read_segments(name: Name) -> dict[str, Segment]:
    segments = {}
    for number, key, rest in keyed_lines(name):
        try:
            recording, start, end = rest.split()
            segment = Segment(recording, float(start), float(end))
        except ValueError:
            expected = "`utterance recording start end`, with times such as 1.25"
            raise DtkError(f"{shown(name)}:{number}: expected {expected}, found {key} {rest}") from None
        if not (
            0 <= segment.start < math.inf and (segment.start < segment.end < math.inf or segment.end == -1)
        ):
            raise DtkError(f"{shown(name)}:{number}: {key} cannot run from {start} to {end}")
        segments[key] = segment
    return segments


@dataclass(frozen=True)
class DataFolder:
    """The tables of a data folder. One that is absent is empty. `utt2spk` says which utterances there are."""

    utt2spk: dict[str, str]
    wav: dict[str, str] = field(default_factory=dict)  # by recording: an extended filename
    text: dict[str, str] = field(default_factory=dict)
    segments: dict[str, Segment] = field(default_factory=dict)
    feats: dict[str, str] = field(default_factory=dict)  # an extended filename
    extras: dict[str, dict[str, str]] = field(default_factory=dict)  # by file name

    @classmethod
    def read(cls, folder: Name) -> "DataFolder":
        """Read files in any order. Without utt2spk or spk2utt, each utterance is its own speaker."""
        folder = Path(folder)

        def table(name: str) -> dict[str, str]:
            read = read_script if name.endswith(".scp") else read_keyed
            return read(folder / name) if (folder / name).exists() else {}

        wav, text, feats = table("wav.scp"), table("text"), table("feats.scp")
        segments = read_segments(folder / "segments") if (folder / "segments").exists() else {}
        if (folder / "utt2spk").exists():
            utt2spk = read_keyed(folder / "utt2spk", words=1)
        elif (folder / "spk2utt").exists():
            utt2spk = read_spk2utt(folder / "spk2utt")
        elif keys := segments or wav or feats or text:
            utt2spk = {key: key for key in keys}
        else:
            raise DtkError(f"{folder}: not a data folder: it has no utt2spk, wav.scp, feats.scp or text")
        extras = {name: each for names in _EXTRAS.values() for name in names if (each := table(name))}
        return cls(dict(sorted(utt2spk.items())), wav, text, segments, feats, extras)

    def write(self, folder: Name, even_empty: Iterable[str] = ()) -> None:
        """Write the tables that are present or named, in Kaldi's order. Other files are left alone."""
        folder = Path(folder)
        tables: dict[str, Mapping[str, object]] = {name: {} for name in even_empty}
        tables |= self.tables()

        def left_over(*names: str) -> list[Path]:
            paths = (folder / name for name in names if name not in tables)
            return [path for path in paths if path.exists() and path.stat().st_size]

        for path in left_over("wav.scp", "text", "segments", PERTURBATION):
            raise DtkError(f"{path}: it would not match the new data; remove it first")
        for path in left_over("feats.scp", *chain(*_EXTRAS.values())):
            log.warning("%s is older than the data; make it again, or remove it", path)
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            write_keyed(folder / name, dict(sorted(table.items())))

    def tables(self) -> dict[str, Mapping[str, object]]:
        """The tables that are present, by file name. utt2spk is last, so that it marks a finished folder."""
        optional: dict[str, Mapping[str, object]] = {
            "wav.scp": self.wav,
            "text": self.text,
            "segments": self.segments,
            "feats.scp": self.feats,
            **self.extras,
        }
        spk2utt = {speaker: " ".join(keys) for speaker, keys in self.spk2utt.items()}
        present = {name: table for name, table in optional.items() if table}
        return present | {"spk2utt": spk2utt, "utt2spk": self.utt2spk}

    @property
    def utterances(self) -> list[str]:
        return sorted(self.utt2spk)

    @property
    def spk2utt(self) -> dict[str, list[str]]:
        speakers = defaultdict(list)
        for key in self.utterances:
            speakers[self.utt2spk[key]].append(key)
        return dict(sorted(speakers.items()))

    def subset(self, utterances: Iterable[str]) -> "DataFolder":
        """Those utterances, with their speakers and recordings."""
        utt2spk = _only(self.utt2spk, set(utterances))
        segments = _only(self.segments, utt2spk)
        keys = {
            "utterances": set(utt2spk),
            "speakers": set(utt2spk.values()),
            "recordings": {each.recording for each in segments.values()} if self.segments else set(utt2spk),
        }
        extras = {
            name: _only(self.extras[name], keys[kind])
            for kind, names in _EXTRAS.items()
            for name in names
            if name in self.extras
        }
        wav, text, feats = (
            _only(self.wav, keys["recordings"]),
            _only(self.text, utt2spk),
            _only(self.feats, utt2spk),
        )
        return DataFolder(utt2spk, wav, text, segments, feats, extras)

    def of_speakers(self, speakers: Iterable[str]) -> "DataFolder":
        chosen = set(speakers)
        return self.subset(key for key, speaker in self.utt2spk.items() if speaker in chosen)

    @classmethod
    def combined(cls, parts: Sequence["DataFolder"]) -> "DataFolder":
        """All the parts' utterances, in the tables that every part has."""
        parts = [part for part in parts if part.utt2spk]
        seen: set[str] = set()
        for part in parts:
            if repeated := seen.intersection(part.utt2spk):
                raise DtkError(f"utterance {min(repeated)} is in more than one folder")
            seen.update(part.utt2spk)
        # A shared speaker's statistics are out of date once the parts are joined.
        names = {name for part in parts for name in part.extras} - {"cmvn.scp"}
        return cls(
            _merged("utt2spk", [part.utt2spk for part in parts]),
            _merged("wav.scp", [part.wav for part in parts]),
            _merged("text", [part.text for part in parts]),
            _merged("segments", [part.whole_or_cut() for part in parts])
            if any(part.segments for part in parts)
            else {},
            _merged("feats.scp", [part.feats for part in parts]),
            {name: _merged(name, [part._extra(name) for part in parts]) for name in sorted(names)},
        )

    def _extra(self, name: str) -> dict[str, str]:
        return self.extras.get(name, dict.fromkeys(self.wav, "1 1") if name == PERTURBATION else {})

    def whole_or_cut(self) -> dict[str, Segment]:
        """Each utterance's segment, which is its whole recording if the folder has no segments."""
        return self.segments or {key: Segment(key, 0.0, -1.0) for key in self.wav}


def read_spk2utt(name: Name) -> dict[str, str]:
    """Each utterance's speaker, from a file of each speaker's utterances."""
    utt2spk: dict[str, str] = {}
    for number, speaker, keys in keyed_lines(name):
        for key in keys.split():
            if key in utt2spk:
                raise DtkError(f"{shown(name)}:{number}: {key} already belongs to {utt2spk[key]}")
            utt2spk[key] = speaker
    return utt2spk


def _only(table: Mapping[str, Value], keys: Iterable[str]) -> dict[str, Value]:
    return {key: table[key] for key in sorted(keys) if key in table}


def _merged(name: str, tables: Sequence[Mapping[str, Value]]) -> dict[str, Value]:
    merged: dict[str, Value] = {}
    for table in tables if all(tables) else ():
        for key, value in table.items():
            if merged.setdefault(key, value) != value:
                raise DtkError(f"the folders' {name} files disagree about {key}")
    return merged
