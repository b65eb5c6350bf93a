"""Audio in any format that libsndfile reads, on the scale of 16-bit samples."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError, UnusableUtterance

MAX_RATE = 768_000
MAX_SAMPLES = 2**30  # Read at once, over all channels: 18 hours of mono at 16 kHz.
MAX_OVERSHOOT = 0.5  # Seconds by which a segment may pass the end of its recording, as in Kaldi.
_STREAMED_SIZE = 0x7FFF0000  # Programs that cannot seek back to the header claim at least this many bytes.


@dataclass(frozen=True)
class Audio:
    """`samples` is float32 (time, channels), with full scale at 32768. `name` is for messages."""

    samples: Array
    rate: int
    name: str = "the audio"

    @property
    def duration(self) -> float:
        return len(self.samples) / self.rate


def read_audio(source: str | Path | bytes, start: float = 0, end: float = -1, name: str = "") -> Audio:
    """A file, or a file's bytes, from `start` to `end` in seconds; -1 is the end of the recording."""
    name = name or ("the audio" if isinstance(source, bytes) else str(source))
    with _opened(source, name) as sound:
        first, last = _sample_range(start, end, sound.samplerate, sound.frames)
        if (last - first) * sound.channels > MAX_SAMPLES:
            raise DtkError(f"{name}: more than {MAX_SAMPLES} samples in one utterance; cut it into segments")
        if first:
            sound.seek(first)
        if sound.subtype == "PCM_16":  # The usual case, and libsndfile converts it slowly.
            samples = sound.read(last - first, "int16", always_2d=True).astype(np.float32)
        else:
            samples = sound.read(last - first, "float32", always_2d=True)
            if not np.abs(samples).max(initial=0) < 2**16:
                raise UnusableUtterance(f"{name} holds samples that are not finite, or far past full scale")
            samples *= 32768
        if len(samples) < last - first and sound.format != "MP3":  # An MP3's length is an estimate.
            raise DtkError(f"{name}: the audio is cut short")
        return Audio(samples, sound.samplerate, name)


def audio_extent(path: Path) -> tuple[float, int]:
    """A file's duration in seconds and its rate, from its header."""
    with _opened(path, str(path)) as sound:
        return sound.frames / sound.samplerate, sound.samplerate


def _sample_range(start: float, end: float, rate: int, length: int) -> tuple[int, int]:
    duration = length / rate
    if start > duration or end > duration + MAX_OVERSHOOT:
        raise UnusableUtterance(
            f"the segment from {start:g} to {end:g} s passes the audio's end at {duration:g} s"
        )
    return int(start * rate + 0.5), length if end == -1 else min(length, int(end * rate + 0.5))


@contextmanager
def _opened(source: str | Path | bytes, name: str) -> Iterator[Any]:
    import soundfile

    try:
        with _binary(source) as file:
            sound = soundfile.SoundFile(file if isinstance(source, bytes) else file.fileno(), closefd=False)
            if sound.frames == 0 and sound.format in ("WAV", "WAVEX"):
                sound.close()
                file.seek(0)
                sound = soundfile.SoundFile(_Bytes(_with_open_length(file.read())))
            with sound:
                _check_header(sound, source, name)
                yield sound
    except soundfile.LibsndfileError as error:
        raise DtkError(f"{name}: not readable as audio: {error.error_string}") from None
    except OSError as error:
        raise DtkError(f"{name}: {error.strerror}") from None


def _with_open_length(wav: bytes) -> bytes:
    """A streamed WAV may claim no samples at all, which libsndfile believes."""
    return wav.replace(b"data\0\0\0\0", b"data\xff\xff\xff\xff", 1)


def _check_header(sound: Any, source: str | Path | bytes, name: str) -> None:
    if sound.samplerate > MAX_RATE:
        raise DtkError(f"{name}: a rate of {sound.samplerate} Hz is past the limit of {MAX_RATE}")
    # libsndfile reads a truncated file in silence, and tells only its log.
    sizes = re.search(r"(?:data|SSND) : (\d+) \(should be (\d+)\)", sound.extra_info)
    if sizes and int(sizes[2]) < int(sizes[1]) < _STREAMED_SIZE:
        raise DtkError(f"{name}: the audio is cut short: {sizes[2]} of {sizes[1]} bytes")
    if sound.format == "NIST":
        with _binary(source) as file:
            count = re.search(rb"sample_count -i (\d+)", file.read(1024))
        if count and int(count[1]) > sound.frames * sound.channels:  # Some count all channels' samples.
            raise DtkError(f"{name}: the audio is cut short: {sound.frames} of {int(count[1])} samples")


class _Bytes(io.BytesIO):
    def seek(self, offset: int, whence: int = 0) -> int:
        """A damaged header can send libsndfile anywhere, and an exception cannot pass through it."""
        try:
            return super().seek(offset, whence)
        except (ValueError, OverflowError):
            return -1


def _binary(source: str | Path | bytes) -> BinaryIO:
    return _Bytes(source) if isinstance(source, bytes) else open(source, "rb", buffering=0)
