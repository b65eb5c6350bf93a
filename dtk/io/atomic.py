"""Files that appear whole or not at all."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a hidden draft beside `path`, and rename it to `path` if the block ends without an error."""
    path = Path(os.path.realpath(path))
    draft, descriptor = _claim_draft(path)
    try:
        os.ftruncate(descriptor, 0)
        # Closing a copy reports a network disk's late errors while the original still holds the lock.
        with open(os.dup(descriptor), "wb", buffering=1 << 18) as file:
            yield file
        os.replace(draft, path)
    except BaseException:
        if _still_names(draft, descriptor):
            draft.unlink()
        raise
    finally:
        os.close(descriptor)


def copy_file(source: Path | str, path: Path) -> None:
    with open(source, "rb") as original, replacing(path) as copy:
        shutil.copyfileobj(original, copy)


def _claim_draft(path: Path) -> tuple[Path, int]:
    """Lock the first draft that no live writer holds. A killed run's draft is thus reused."""
    slots = count()
    while True:
        draft = path.with_name(f".{path.name[:56]}.{next(slots)}.dtk-draft")
        try:
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except OSError as error:
            raise OSError(error.errno, error.strerror) from None  # The draft's name would only confuse.
        if _lock(descriptor) and _still_names(draft, descriptor):
            return draft, descriptor
        os.close(descriptor)


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # A file system without locks: only an empty draft is likely to be nobody's.
        return os.fstat(descriptor).st_size == 0
    return True


def _still_names(draft: Path, descriptor: int) -> bool:
    """False once the draft has been renamed into place, perhaps by the writer that held it before."""
    try:
        return os.path.samestat(draft.stat(), os.fstat(descriptor))
    except FileNotFoundError:
        return False
