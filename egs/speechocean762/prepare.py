import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from corpus import Recordings, github_archive, main, write_data, write_lexicon

from dtk.core.errors import DtkError
from dtk.io.text import numbered_lines, read_keyed

URL = github_archive("jimbozhang/speechocean762", "613968e3b0b789fc33936fb5eba1973176ba7d11")


def prepare(corpus: Path, out: Path) -> None:
    """Write train/, test/ and a lexicon.txt without stress marks from the speechocean762 corpus."""
    recordings = Recordings(corpus / "WAVE")
    for part in ("train", "test"):
        text, speakers = read_keyed(corpus / part / "text"), read_keyed(corpus / part / "utt2spk", words=1)
        if missing := text.keys() - speakers.keys():
            raise DtkError(f"{corpus / part / 'utt2spk'}: no speaker for {min(missing)}")
        write_data(out / part, ((key, speakers[key], recordings[key], words) for key, words in text.items()))
    entries = (line.split() for _, line in numbered_lines(corpus / "resource/lexicon.txt"))
    unstressed = ((word, " ".join(phone.rstrip("012") for phone in phones)) for word, *phones in entries)
    write_lexicon(out / "lexicon.txt", unstressed)


if __name__ == "__main__":
    main(prepare, URL)
