import re
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from corpus import Recordings, github_archive, main, write_data, write_lexicon

from dtk.core.errors import DtkError
from dtk.graph.arpa import read_arpa, write_arpa
from dtk.io.text import numbered_lines

URL = github_archive("cmusphinx/an4", "b567d132f43304e70a2b2eca6077f22255311812")


def prepare(corpus: Path, out: Path) -> None:
    """Write train/, test/, lm.arpa and lexicon.txt from Carnegie Mellon's AN4 corpus."""
    recordings = Recordings(corpus / "wav")
    for part in ("train", "test"):
        write_data(out / part, utterances(corpus / f"etc/an4_{part}.transcription", recordings))
    write_arpa(out / "lm.arpa", read_arpa(corpus / "etc/an4.lm"))
    entries = (line.split() for _, line in numbered_lines(corpus / "etc/an4.dic"))
    write_lexicon(
        out / "lexicon.txt", ((re.sub(r"\(\d+\)$", "", word), " ".join(phones)) for word, *phones in entries)
    )


def utterances(transcription: Path, recordings: Recordings) -> Iterator[tuple[str, str, Path, str]]:
    for number, line in numbered_lines(transcription):
        if not (match := re.fullmatch(r"(.*)\((\w+-(\w+)-\w+)\)", line)):
            raise DtkError(f"{transcription}:{number}: expected words, then a name such as (an251-fash-b)")
        text, name, speaker = match.groups()
        words = (word for word in text.split() if word not in ("<s>", "</s>"))
        yield f"{speaker}-{name}", speaker, recordings[name], " ".join(words)


if __name__ == "__main__":
    main(prepare, URL)
