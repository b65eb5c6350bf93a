import re
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from corpus import AUDIO_SUFFIXES, Recordings, github_archive, main, write_data

from dtk.core.errors import DtkError

URL = github_archive("Jakobovski/free-spoken-digit-dataset", "26eb9aaf76e81b692f806f9140c2d2777410d7a1")


def prepare(corpus: Path, out: Path) -> None:
    """Write one data folder, whose text is the digits, from the Free Spoken Digit Dataset."""
    write_data(out, utterances(corpus / "recordings"))


def utterances(folder: Path) -> Iterator[tuple[str, str, Path, str]]:
    recordings = Recordings(folder)
    stems = {path.stem for path in folder.glob("[!.]*") if path.suffix.lower() in AUDIO_SUFFIXES}
    if not stems:
        raise DtkError(f"{folder}: no recordings")
    for stem in sorted(stems):
        if not (match := re.fullmatch(r"(\d)_(\w+)_(\d+)", stem)):
            raise DtkError(f"{recordings[stem]}: expected a name such as 7_jackson_32")
        digit, speaker, take = match.groups()
        yield f"{speaker}-{digit}-{take}", speaker, recordings[stem], digit


if __name__ == "__main__":
    main(prepare, URL)
