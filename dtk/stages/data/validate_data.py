import logging
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError, some_of
from dtk.io.data import DataFolder, read_spk2utt
from dtk.io.files import file_behind
from dtk.io.scripts import split_range

log = logging.getLogger(__name__)


def validate_data(
    folder: Path,
    *,
    no_text: Annotated[bool, "Accept a folder without transcripts."] = False,
    no_feats: Annotated[bool, "Ignore feats.scp, as when it is about to be made again."] = False,
    check_files: Annotated[bool, "Check that the audio and feature files exist."] = True,
) -> None:
    """Check that a data folder's files agree with one another.

    Files may be in any order. Commands in wav.scp are not run. `subset-data --complete` drops the utterances
    that some file lacks.

        dtk validate-data data/train
    """
    folder = Path(folder)
    data = replace(DataFolder.read(folder), feats={}) if no_feats else DataFolder.read(folder)
    problems = [*_missing_tables(data, no_text), *_disagreements(data, folder)]
    if check_files:
        problems += _missing_files(data)
    for problem in problems[1:]:
        log.warning("%s: %s", folder, problem)
    if problems:
        raise DtkError(f"{folder}: {problems[0]}")
    if empty := [key for key, words in data.text.items() if not words]:
        log.warning("%s: the transcript is empty for %s", folder / "text", some_of(sorted(empty)))
    log.info("%s: %d utterances by %d speakers", folder, len(data.utt2spk), len(data.spk2utt))


def _missing_tables(data: DataFolder, no_text: bool) -> Iterator[str]:
    if not data.utt2spk:
        yield "it has no utterances"
    if not (data.wav or data.feats):
        yield "it has neither wav.scp nor feats.scp"
    if not (data.text or no_text):
        yield "it has no transcripts in text; pass --no-text if none are needed"


def _disagreements(data: DataFolder, folder: Path) -> Iterator[str]:
    by_utterance: dict[str, Collection[str]] = {
        "text": data.text,
        "segments": data.segments,
        "feats.scp": data.feats,
        "wav.scp": {} if data.segments else data.wav,
    }
    for name, keys in by_utterance.items():
        if keys and (missing := data.utt2spk.keys() - keys):
            yield f"{name} lacks {some_of(sorted(missing))}" + _hint(keys, missing)
        if extra := set(keys) - data.utt2spk.keys():
            yield f"utt2spk lacks {some_of(sorted(extra))}, which {name} has"
    if data.wav and (missing := {each.recording for each in data.segments.values()} - data.wav.keys()):
        yield f"wav.scp lacks the recording {some_of(sorted(missing))}, which segments names"
    if (folder / "spk2utt").exists():
        pairs = read_spk2utt(folder / "spk2utt").items() ^ data.utt2spk.items()
        if pairs:
            named = some_of(sorted({key for key, _ in pairs}))
            yield f"spk2utt and utt2spk disagree about {named}; if utt2spk is right, remove spk2utt"


def _hint(keys: Collection[str], missing: Collection[str]) -> str:
    """Spreadsheets join a key to the next field with a comma or a semicolon, and may quote it."""
    first = min(missing)
    starts = tuple(f"{quote}{first}{mark}" for quote in ("", '"') for mark in ',;"')
    return (
        "; separate fields with spaces or tabs, unquoted" if any(k.startswith(starts) for k in keys) else ""
    )


def _missing_files(data: DataFolder) -> Iterator[str]:
    for name, table in (("wav.scp", data.wav), ("feats.scp", data.feats)):
        paths = {key: file_behind(split_range(location)[0]) for key, location in table.items()}
        absent = {path for path in set(paths.values()) if path and not path.exists()}
        if keys := [key for key, path in paths.items() if path in absent]:
            yield f"{name}: no such file for {some_of(sorted(keys))}: {paths[min(keys)]}"
