import io
import logging
import wave
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import check_not_negative, check_positive, check_range
from dtk.core.errors import DtkError
from dtk.feat.synthesis import SAMPLE_RATE, Voice, synthesise
from dtk.io.data import DataFolder
from dtk.io.files import extended_name, open_output, write_text
from dtk.io.text import write_keyed

log = logging.getLogger(__name__)
_NOTICE = "This corpus is synthetic: its error rates say nothing about real speech."
_PAUSE_PROBABILITY = 0.3
# Digits, and letters that are easily confused.
_LEXICON = {
    "ZERO": "Z IH R OW",
    "OH": "OW",
    "ONE": "W AH N",
    "TWO": "T UW",
    "THREE": "TH R IY",
    "FOUR": "F AO R",
    "FIVE": "F AY V",
    "SIX": "S IH K S",
    "SEVEN": "S EH V AH N",
    "EIGHT": "EY T",
    "NINE": "N AY N",
    **{letter: f"{phone} IY" for letter, phone in zip("BCDPTVZ", "BSDPTVZ")},
    **{letter: f"EH {letter}" for letter in "FMNS"},
    "A": "EY",
    "K": "K EY",
}


@dataclass(frozen=True)
class CorpusSize:
    speakers: Annotated[int, "Training speakers; the test set has a third as many others."] = 36
    utterances: Annotated[int, "Utterances by each speaker, of about two seconds."] = 15

    def __post_init__(self) -> None:
        check_positive(**vars(self))


def synthesise_corpus(
    folder: Path,
    *,
    size: CorpusSize = CorpusSize(),
    snr: Annotated[float, "The mean signal-to-noise ratio, in decibels."] = 4.0,
    seed: Annotated[int, "Another seed gives other speakers and sentences."] = 0,
) -> None:
    """Make a synthetic corpus of connected digits and letters, from varied speakers in noise.

    It writes wav/, the data folders train/ and test/, and lexicon.txt.

        dtk synthesise-corpus --speakers=12 corpus
    """
    folder = Path(folder).absolute()
    check_not_negative(seed=seed)
    check_range(-200, 200, snr=snr)
    if any(folder.glob("[!.]*")) and not (folder / "SYNTHETIC").exists():
        raise DtkError(f"{folder}: it holds other files; choose a new folder for the synthetic corpus")
    (folder / "wav").mkdir(parents=True, exist_ok=True)
    write_text(folder / "SYNTHETIC", _NOTICE + "\n")
    for part_number, (part, speakers) in enumerate(
        {"train": size.speakers, "test": -(-size.speakers // 3)}.items()
    ):
        utt2spk, wav, text = {}, {}, {}
        for number in range(speakers):
            rng = np.random.default_rng([seed, part_number, number])
            speaker, voice = f"{part}{number:03}", Voice.random(rng)
            for key in (f"{speaker}-{take:03}" for take in range(size.utterances)):
                words = list(rng.choice(list(_LEXICON), rng.integers(3, 9)))
                path = folder / "wav" / f"{key}.wav"
                _write_wav(path, synthesise(_phones(words, rng), voice, snr + rng.uniform(-5, 5), rng))
                utt2spk[key], wav[key], text[key] = speaker, extended_name(path), " ".join(words)
        DataFolder(utt2spk, wav, text).write(folder / part)
    write_keyed(folder / "lexicon.txt", dict(sorted(_LEXICON.items())))
    log.info(_NOTICE)


def _phones(words: list[str], rng: np.random.Generator) -> list[str]:
    spoken = (_LEXICON[word] + " SIL" * (rng.random() < _PAUSE_PROBABILITY) for word in words)
    return f"SIL SIL {' '.join(spoken)} SIL SIL".split()


def _write_wav(path: Path, samples: Array) -> None:
    content = io.BytesIO()
    with wave.open(content, "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        writer.writeframes(samples.tobytes())
    with open_output(path) as file:
        file.write(content.getvalue())
