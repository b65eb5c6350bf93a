"""The errors that dtk reports in one line, without a traceback."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class DtkError(Exception):
    """Bad input. The message names the file, the line or key, and the cause."""


class UnusableUtterance(DtkError):
    """One utterance cannot be used. A stage lists it and carries on, so the message is just the cause."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Start the block's error with the file or key that it is about. A skipped utterance is named anyway."""
    try:
        yield
    except UnusableUtterance:
        raise
    except DtkError as error:
        raise DtkError(f"{place}: {error}") from None


def some_of(names: Sequence[str], most: int = 3) -> str:
    """The first few, for a message."""
    return " ".join(names[:most]) + (f" (and {len(names) - most} more)" if len(names) > most else "")
