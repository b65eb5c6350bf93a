"""Divide DATA/all, which prepare-corpus wrote, into DATA/train and DATA/test, beside its lexicon."""

import logging
import sys
from pathlib import Path

from dtk.core.errors import DtkError
from dtk.io.data import DataFolder
from dtk.io.files import write_text
from dtk.stages.data.hold_out import hold_out
from dtk.steps.splitting import with_enough_speakers


def split(data: Path) -> None:
    with_enough_speakers(DataFolder.read(data / "all")).write(data / "all")
    hold_out(data / "all", data / "train", data / "test")
    write_text(data / "lexicon.txt", (data / "all/lexicon.txt").read_text("utf-8"))


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    try:
        split(Path(sys.argv[1]))
    except DtkError as error:
        sys.exit(f"split.py: error: {error}")
