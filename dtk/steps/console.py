"""Sends each task's messages to its log, and shows only progress and new warnings."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_MAX_WARNINGS_PER_TASK = 3
_toolkit = logging.getLogger("dtk")


def show_progress(text: str) -> None:
    """Replace the terminal's last line. The cursor stays at its start, for a progress bar to take over."""
    if sys.stderr.isatty():
        print(f"\x1b[K{text}", end="\r", file=sys.stderr, flush=True)


class Console:
    def __init__(self) -> None:
        self._shown: set[str] = set()

    def warn(self, messages: list[str], log: Path) -> None:
        """Every iteration skips the same utterances, so each is shown once in a run, with its first cause."""
        by_subject = {
            each.partition(": ")[0] if each.startswith("skipped ") else each: each for each in messages
        }
        new = [message for subject, message in by_subject.items() if subject not in self._shown]
        self._shown.update(by_subject)
        for message in new[:_MAX_WARNINGS_PER_TASK]:
            _toolkit.warning("%s", message)
        if len(new) > _MAX_WARNINGS_PER_TASK:
            _toolkit.warning("%d more warnings are in %s", len(new) - _MAX_WARNINGS_PER_TASK, log)

    @contextmanager
    def logging_to(self, log: Path, heading: str) -> Iterator[None]:
        handler = _TaskLog(log)
        outer = _toolkit.handlers, _toolkit.propagate, _toolkit.level
        _toolkit.handlers, _toolkit.propagate = [handler], False
        _toolkit.setLevel(logging.INFO)
        try:
            _toolkit.info("# %s", heading)
            yield
        except Exception as error:
            _toolkit.info("error: %s", error)
            raise
        finally:
            _toolkit.handlers, _toolkit.propagate, level = outer
            _toolkit.setLevel(level)
            show_progress("")
            self.warn(handler.warnings, log)
            handler.close()


class _TaskLog(logging.FileHandler):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "w", encoding="utf-8", errors="backslashreplace")
        self.warnings: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        if record.levelno >= logging.WARNING:
            self.warnings.append(record.getMessage())

    def handleError(self, record: logging.LogRecord) -> None:
        raise  # A full disk is an error to report in one line, not a traceback for each message.
