"""Tables of audio, such as `scp:wav.scp`, and the utterances that they hold."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.shard import Shard
from dtk.io.audio import Audio, read_audio
from dtk.io.codecs import Codec
from dtk.io.data import Segment
from dtk.io.files import file_behind, is_special
from dtk.io.scripts import Script
from dtk.io.sharding import keys_of_shard, or_average
from dtk.io.specifiers import Specifier
from dtk.io.stream import Reader, Writer
from dtk.io.tables import lookup_table, read_table

Source = tuple[Path | bytes, str]  # An audio file or its bytes, and its name in messages.


def _read_file(reader: Reader) -> bytes:
    if not reader.in_archive:
        return reader.rest()
    header = reader.peek(8)
    if header[:4] != b"RIFF":
        raise reader.error("expected WAV data; a list of audio files is read with scp:")
    return reader.take(8 + int.from_bytes(header[4:], "little"))


AUDIO_FILE: Codec[bytes] = Codec(_read_file, Writer.raw, marked=False)


@dataclass(frozen=True)
class Clip:
    """An utterance whose audio is fetched only when it is read, so that threads can share the decoding."""

    segment: Segment
    fetch: Callable[[str], Source]
    permissive: bool
    decode: Callable[[Path | bytes, float, float, str], Audio] = read_audio

    def read(self, speed: float = 1) -> Audio:
        """The segment's times are those of the recording played at this speed."""
        recording, start, end = self.segment
        try:
            source, name = self.fetch(recording)
            return self.decode(source, start * speed, end if end == -1 else end * speed, name)
        except DtkError as error:
            raise UnusableUtterance(str(error)) if self.permissive else error from None


class _DecodedOnce:
    """`read_audio` for clips of the same audio, such as a recording's perturbed copies."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._audio: Audio | None = None

    def __call__(self, source: Path | bytes, start: float, end: float, name: str) -> Audio:
        with self._lock:
            self._audio = self._audio or read_audio(source, start, end, name)
        return replace(self._audio, name=name)


@contextmanager
def open_clips(
    rspecifier: str, segments: Mapping[str, Segment] | None = None, shard: Shard = Shard()
) -> Iterator[Iterator[tuple[str, Clip]]]:
    """The shard's segments, or its whole recordings. They can be read until the block ends."""
    specifier = Specifier.parse_input(rspecifier)

    def clips(fetch: Callable[[str], Source], chosen: Mapping[str, Segment]) -> Iterator[tuple[str, Clip]]:
        cached = lru_cache(2)(fetch)  # A command runs once for all its recording's consecutive segments.
        return ((key, Clip(segment, cached, specifier.permissive)) for key, segment in chosen.items())

    def held(key: str, data: bytes) -> Clip:
        return Clip(Segment(key, 0, -1), lambda key: (data, f"{rspecifier}: {key}"), specifier.permissive)

    if segments is not None:
        segments = {key: segments[key] for key in keys_of_shard(_milliseconds(segments), shard)}
    if specifier.script is not None:
        with closing(Script(specifier.script, AUDIO_FILE)) as script:
            fetch = partial(_listed_source, script, rspecifier=rspecifier)
            if segments is None:
                keys = script.keys_of(shard)
                groups = ((copies, _DecodedOnce()) for _, copies in groupby(keys, script.places.get))
                yield (
                    (key, Clip(Segment(key, 0, -1), fetch, specifier.permissive, decode))
                    for copies, decode in groups
                    for key in copies
                )
            else:
                yield clips(fetch, segments)
    elif segments is not None:
        with lookup_table(rspecifier, AUDIO_FILE) as table:
            yield clips(lambda key: (table.require(key), f"{rspecifier}: {key}"), segments)
    else:
        yield ((key, held(key, data)) for key, data in read_table(rspecifier, AUDIO_FILE, shard))


def _listed_source(script: Script[bytes], key: str, rspecifier: str) -> Source:
    """A plain file is left on disk, so that only a segment's own part of it is decoded."""
    if key not in script.places:
        raise UnusableUtterance(f"its recording {key} is not in {rspecifier}")
    place = script.places[key]
    path = Path(place)
    plain = file_behind(place) == path and path.suffix != ".gz" and not is_special(path)
    return path if plain else script.load(key), f"{place} ({key})"


def _milliseconds(segments: Mapping[str, Segment]) -> dict[str, float]:
    """A segment that runs to the end of its recording counts as average."""
    known = {key: 1000 * (each.end - each.start) for key, each in segments.items() if each.end != -1}
    return or_average(known, segments)
