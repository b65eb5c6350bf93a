import json
import logging
from pathlib import Path
from typing import Annotated, Literal

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.corpus.folder import key_of
from dtk.io.ctm import CtmEntry
from dtk.steps.acoustics import Acoustics
from dtk.steps.cluster import Cluster
from dtk.steps.recognition import Recognition
from dtk.steps.transcriber import Transcriber, Transcript

log = logging.getLogger(__name__)


def transcribe(
    model_folder: Path,
    *audio: Path,
    format: Annotated[
        Literal["text", "keyed", "json", "ctm"], "Words; each file's stem and words; or words with times."
    ] = "text",
    same_speaker: Annotated[bool, "Adapt to all the files together, which helps with short ones."] = False,
    settings: Recognition = Recognition(),
    nj: Annotated[int, "Threads; 0 means every core."] = 0,
) -> None:
    """Print the words in some audio files, a line for each file.

    MODEL_FOLDER is a recogniser, as train-recogniser, make-recogniser and egs/custom write it.

        dtk transcribe exp/recogniser interview.flac
        dtk transcribe --format=json --same-speaker exp/recogniser anna/*.wav
    """
    acoustics, paths, failures = Acoustics(model_folder), list(map(Path, audio)), []
    transcriber = Transcriber(acoustics, settings, Cluster(nj=nj).num_threads)
    for group in [paths] if same_speaker else ([path] for path in paths):
        heard: list[Array | None] = []
        for path in group:
            try:
                heard.append(acoustics.hear(path))
            except DtkError as error:
                failures.append(error)
                heard.append(None)
        transcripts = iter(transcriber.transcribe([raw for raw in heard if raw is not None]))
        for path, raw in zip(group, heard):
            if raw is not None:
                print(_formatted(path, next(transcripts), format), end="", flush=True)
            elif format == "text" and len(paths) > 1:
                print()  # The lines still match the files.
    for failure in failures[:-1]:
        log.warning("%s", failure)
    if failures:
        raise failures[-1]


def _formatted(path: Path, transcript: Transcript, form: str) -> str:
    key, words = key_of(path.stem), transcript.words
    if form == "ctm":
        return "".join(CtmEntry(key, "1", w.start, w.end, w.label, w.confidence).line() for w in words)
    if form == "json":
        timed = [dict(zip(("word", "start", "end", "confidence"), word)) for word in words]
        return (
            json.dumps({"file": str(path), "text": transcript.text, "words": timed}, ensure_ascii=False)
            + "\n"
        )
    return (f"{key} {transcript.text}".rstrip() if form == "keyed" else transcript.text) + "\n"
