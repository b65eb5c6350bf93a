"""Runs whole steps one after another, skipping each whose result is already there.

A step clears its scratch files when it ends, so by itself it would start again from nothing.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dtk.steps.fingerprint import fingerprint
from dtk.steps.journal import Journal


class Chain:
    """It holds the folder's lock until it is closed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._journal = folder, Journal(folder)

    def close(self) -> None:
        self._journal.close()

    def step(self, name: str, function: Callable[..., Any], /, *inputs: Path, **options: Any) -> Path:
        """Make the file or folder `name`, which the function takes as its last argument."""
        output = self._folder / name
        if not self._journal.is_done(name, digest := fingerprint(function, [*inputs, output], options)):
            before = self._journal.files_named(name)
            function(*inputs, output, **options)
            self._journal.add(name, function.__name__, digest, before)
        return output
