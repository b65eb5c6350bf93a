import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from corpus import main, write_data, write_lexicon

from dtk.core.errors import DtkError
from dtk.io.files import write_text
from dtk.io.text import numbered_lines, write_keyed

RATE = 16000
CORE_TEST = (
    "mdab0 mwbt0 felc0 mtas1 mwew0 fpas0 mjmp0 mlnt0 fpkt0 mlll0 mtls0 fjlm0 "
    "mbpm0 mklt0 fnlp0 mcmj0 mjdh0 fmgd0 mgrt0 mnjm0 fdhc0 mjln0 mpam0 fmld0"
)
MODELLED = (
    "aa ae ah ao aw ax ay b ch cl d dh dx eh el en epi er ey f g hh ih ix "
    "iy jh k l m n ng ow oy p r s sh sil t th uh uw v vcl w y z zh"
)
# The 61 labels become the 48 that are modelled, without the glottal stop; those are scored as 39.
MERGED = {"ax-h": "ax", "axr": "er", "em": "m", "eng": "ng", "hv": "hh", "nx": "n", "ux": "uw", "q": ""}
MERGED |= {"bcl": "vcl", "dcl": "vcl", "gcl": "vcl", "kcl": "cl", "pcl": "cl", "tcl": "cl"}
MERGED |= {"h#": "sil", "pau": "sil"}
FOLDED = {"ao": "aa", "ax": "ah", "el": "l", "en": "n", "ix": "ih", "zh": "sh"}
FOLDED |= {"cl": "sil", "vcl": "sil", "epi": "sil"}
CLASS_OF = {phone: phone for phone in MODELLED.split()} | MERGED


def prepare(corpus: Path, out: Path) -> None:
    """Write TIMIT's train/ and core test/, without the SA sentences, each with its phones.ctm."""
    files = {path.relative_to(corpus).as_posix().lower(): path for path in corpus.rglob("*")}
    for part in "train", "test":
        utterances, ctm = [], []
        for speaker, sentence, labels, audio in sentences(files, part):
            key, phones = f"{speaker}-{sentence}", list(read_phones(labels))
            if not phones:
                raise DtkError(f"{labels}: it lists no phones")
            utterances.append((key, speaker, audio, " ".join(phone for _, _, phone in phones)))
            ctm += [f"{key} 1 {start:.5f} {end - start:.5f} {phone}\n" for start, end, phone in phones]
        if not utterances:
            raise DtkError(
                f"{corpus}: no {part.upper()}/DR*/SPEAKER/*.PHN files of the speakers that are used"
            )
        write_data(out / part, utterances)
        write_text(out / part / "phones.ctm", "".join(ctm))
    write_keyed(out / "folding.txt", FOLDED)
    write_lexicon(out / "lexicon.txt", ((phone, phone) for phone in MODELLED.split()))


def sentences(files: dict[str, Path], part: str) -> Iterator[tuple[str, str, Path, Path]]:
    """Each one's speaker, name, labels and audio. Everyone read SA1 and SA2, so they would bias the test."""
    for name, path in sorted(files.items()):
        if not Path(name).match(f"{part}/dr[1-8]/*/s[ix]*.phn"):
            continue
        if part == "train" or Path(name).parent.name in CORE_TEST.split():
            if not (audio := files.get(name.removesuffix(".phn") + ".wav")):
                raise DtkError(f"{path}: there is no .WAV file beside it")
            yield Path(name).parent.name, Path(name).stem, path, audio


def read_phones(path: Path) -> Iterator[tuple[float, float, str]]:
    for number, line in numbered_lines(path):
        match line.lower().split():
            case [start, end, phone] if (
                (start + end).isdecimal() and len(start + end) < 20 and int(start) <= int(end)
            ):
                if phone not in CLASS_OF:
                    raise DtkError(f"{path}:{number}: {phone!r} is not one of TIMIT's phones")
                if CLASS_OF[phone]:
                    yield int(start) / RATE, int(end) / RATE, CLASS_OF[phone]
            case _:
                raise DtkError(f"{path}:{number}: expected a first sample, a last sample and a phone")


if __name__ == "__main__":
    main(prepare, "")
