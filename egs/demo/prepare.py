"""Synthesise a corpus in CORPUS, and write its train/, test/ and lexicon.txt in OUT."""

import argparse
import logging
import sys
from pathlib import Path

from dtk.core.errors import DtkError
from dtk.io.data import DataFolder
from dtk.io.files import write_text
from dtk.steps.systems.synthesise_corpus import CorpusSize, synthesise_corpus


def prepare(corpus: Path, out: Path, speakers: int) -> None:
    synthesise_corpus(corpus, size=CorpusSize(speakers=speakers))
    for part in ("train", "test"):
        DataFolder.read(corpus / part).write(out / part)
    write_text(out / "lexicon.txt", (corpus / "lexicon.txt").read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--speakers", type=int, default=CorpusSize.speakers, help="training speakers")
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    try:
        prepare(**vars(parser.parse_args()))
    except (DtkError, OSError) as error:
        sys.exit(f"{parser.prog}: error: {error}")
