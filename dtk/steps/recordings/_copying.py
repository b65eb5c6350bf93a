"""Copies of a model folder's files."""

from collections.abc import Iterable
from pathlib import Path

from dtk.core.errors import DtkError
from dtk.io.atomic import copy_file

MODEL_FILES = ("tree", "final.mat", "final.alimdl", "fmllr.mdl", "final.mdl")


def check_copy(source: Path, folder: Path) -> None:
    """Refuse a folder whose files would be taken for part of the copy."""
    for name in MODEL_FILES:
        if (folder / name).exists() and not (source / name).exists():
            raise DtkError(f"{folder / name} belongs to another kind of system; use an empty folder")


def copy_present(source: Path, names: Iterable[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        if (source / name).exists():
            copy_file(source / name, folder / name)
