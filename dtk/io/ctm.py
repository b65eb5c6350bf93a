"""NIST's CTM format: a line for each timed word or phone."""

from collections.abc import Iterable
from typing import NamedTuple

from dtk.io.files import Name, write_text


class CtmEntry(NamedTuple):
    recording: str
    channel: str
    start: float  # seconds
    end: float  # seconds
    label: str
    confidence: float

    def line(self) -> str:
        start, end = round(self.start, 3), round(self.end, 3)
        times = f"{start:.3f} {end - start:.3f}"
        return f"{self.recording} {self.channel} {times} {self.label} {self.confidence:.3f}\n"


def write_ctm(name: Name, entries: Iterable[CtmEntry]) -> None:
    """Write the entries in the order that sclite requires: by recording, channel and start."""
    write_text(name, "".join(entry.line() for entry in sorted(entries, key=lambda entry: entry[:3])))
