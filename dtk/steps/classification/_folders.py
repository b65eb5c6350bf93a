"""A folder holds either a plain classifier or an augmented one, and cannot be read if it has both."""

from pathlib import Path

from dtk.core.errors import DtkError
from dtk.kernels.augmented import WEIGHTS_FILE
from dtk.models.classifier import CLASSES_FILE


def check_output(folder: Path, augmented: bool = False) -> None:
    """Refuse to write one kind into a folder of the other."""
    if Path(folder, CLASSES_FILE if augmented else WEIGHTS_FILE).exists():
        raise DtkError(f"{folder} holds another kind of classifier; use an empty folder")
