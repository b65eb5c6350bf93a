"""Copies of a model folder's files."""

from collections.abc import Iterable
from pathlib import Path

from dtk.io.atomic import copy_file
from dtk.steps.system import OPTIONAL_FILES, check_absent

MODEL_FILES = ("tree", *OPTIONAL_FILES, "final.mdl")


def check_copy(source: Path, folder: Path) -> None:
    """Refuse a folder whose files would be taken for part of the copy."""
    check_absent(folder, (name for name in MODEL_FILES if not (source / name).exists()))


def copy_present(source: Path, names: Iterable[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        if (source / name).exists():
            copy_file(source / name, folder / name)
