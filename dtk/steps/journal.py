"""An experiment folder's lock, and its record of finished tasks and the files that each made."""

import fcntl
import json
import logging
import os
import socket
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from dtk.core.errors import DtkError
from dtk.io.tsv import write_tsv

log = logging.getLogger(__name__)
JOURNAL = ".journal"
SCRATCH, LOGS, TIMES = BOOKKEEPING = ("work", "log", "times.tsv")

Stamp = tuple[int, int, int]


def stamp_of(path: str | Path) -> Stamp | None:
    """A regular file's size, time and inode, one of which changes when it is written."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_size, status.st_mtime_ns, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@dataclass(frozen=True)
class Record:
    name: str
    stage: str
    fingerprint: str
    wall: float
    cpu: float
    files: dict[str, list[int]]  # each file's size and time, by its path within the folder


class Journal:
    """One JSON record a line, appended as each task ends. The last for a name counts."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self._file = open(folder / JOURNAL, "a+b", buffering=0)  # noqa: SIM115
        self._records: dict[str, Record] = {}
        self._file.seek(0)
        self._lock()
        for line in self._file.read().splitlines():
            with suppress(ValueError, TypeError):  # A line cut short by a kill: that task is redone.
                record = Record(**json.loads(line))
                self._records[record.name] = record
        self._file.write(f"\nprocess {os.getpid()} on {socket.gethostname()}\n".encode())

    def _lock(self) -> None:
        """The system frees the lock when its holder dies, however it dies."""
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with self._file:
                holders = [line for line in self._file.read().splitlines() if line.startswith(b"process ")]
            holder = holders[-1].decode() if holders else "just started"
            raise DtkError(f"{self._folder}: another run is using this folder ({holder})") from None
        except OSError as error:  # Cluster file systems are often mounted without locks.
            log.warning("%s cannot be locked (%s): start no other run in it", self._folder, error.strerror)

    def close(self) -> None:
        self._file.close()

    def is_done(self, name: str, fingerprint: str) -> bool:
        record = self._records.get(name)
        if record is None or record.fingerprint != fingerprint or not record.files:
            return False
        return all(self._is_intact(path, record) for path in record.files)

    def files_named(self, name: str) -> dict[str, Stamp]:
        """What may belong to the task: the file or folder `name`, and any `name.*` beside it."""
        output = self._folder / name
        paths = [output, *output.rglob("*")] if output.is_dir() else [output]
        paths += [
            output.with_name(each) for each in os.listdir(output.parent) if each.startswith(f"{output.name}.")
        ]
        return {str(path.relative_to(self._folder)): stamp for path in paths if (stamp := stamp_of(path))}

    def add(
        self,
        name: str,
        stage: str,
        fingerprint: str,
        before: dict[str, Stamp],
        wall: float = 0,
        cpu: float = 0,
    ) -> None:
        """Record a finished task, given `files_named(name)` from before it began."""
        earlier = self._records.get(name)
        files = {
            path: list(stamp[:2])
            for path, stamp in self.files_named(name).items()
            if stamp != before.get(path) or (earlier and self._is_intact(path, earlier))
        }
        self._records[name] = record = Record(name, stage, fingerprint, wall, cpu, files)
        self._file.write(json.dumps(asdict(record)).encode() + b"\n")

    def remove(self, names: Iterable[str]) -> None:
        """Delete the files that these tasks made, unless somebody has changed them."""
        for record in filter(None, map(self._records.get, names)):
            for path in record.files:
                if self._is_intact(path, record):
                    (self._folder / path).unlink()

    def remove_scratch(self) -> None:
        """Remove the scratch tasks' files, and the folders that are then empty."""
        names = [name for name in self._records if name.startswith(f"{SCRATCH}/")]
        self.remove(names)
        paths = (Path(path) for name in names for path in self._records[name].files)
        for folder in sorted({folder for path in paths for folder in path.parents[:-1]}, reverse=True):
            with suppress(OSError):
                (self._folder / folder).rmdir()

    def write_times(self) -> None:
        rows = (
            (each.stage, f"{each.wall:.3f}", f"{each.cpu:.3f}", each.name) for each in self._records.values()
        )
        write_tsv(self._folder / TIMES, [("stage", "wall", "cpu", "task"), *rows])

    def _is_intact(self, path: str, record: Record) -> bool:
        stamp = stamp_of(self._folder / path)
        return stamp is not None and list(stamp[:2]) == record.files.get(path)
