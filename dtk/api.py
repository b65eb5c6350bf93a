"""What `import dtk` offers."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from dtk.core.errors import DtkError
from dtk.corpus.timing import Alignment, Timed
from dtk.corpus.words import words_in
from dtk.io.audio import MAX_RATE, Audio
from dtk.steps.acoustics import Acoustics
from dtk.steps.cluster import Cluster
from dtk.steps.recordings import align_corpus as _aligning
from dtk.steps.recordings._lexicon import Pronouncing
from dtk.steps.recordings.train_recogniser import Kind, train_recogniser
from dtk.steps.text_aligner import Speech, TextAligner
from dtk.steps.transcriber import Transcriber, Transcript

__all__ = ["Alignment", "DtkError", "Model", "Timed", "Transcript", "align_corpus", "load", "train"]
Name = str | Path
Sound = Name | tuple[ArrayLike, int]  # a file, or samples and their rate as soundfile.read gives them


class Model:
    """A model folder. Any can align; one that has a language model can transcribe too."""

    def __init__(self, folder: Name, lexicon: Name | None = None) -> None:
        self.folder = Path(folder).absolute()
        self._acoustics, self._lexicon = Acoustics(folder), _pronouncing(lexicon).entries()

    def transcribe(self, audio: Sound) -> Transcript:
        """The words in a recording of one speaker."""
        return self.transcribe_speaker([audio])[0]

    def transcribe_speaker(self, recordings: Iterable[Sound]) -> list[Transcript]:
        """The words in each recording, adapting to all of them together."""
        return self._transcriber.transcribe([self._acoustics.hear(_audio(each)) for each in recordings])

    def align(self, audio: Sound, text: str) -> Alignment:
        """The times of a typed transcript's words and phones. Raises DtkError if it does not fit."""
        words = words_in(text, self._aligner.pronouncer.vocabulary)
        raw = self._acoustics.hear(_audio(audio))
        if not (words and len(raw)):
            raise DtkError("the audio is shorter than a frame" if words else "the transcript has no words")
        self._aligner.learn(words)
        end = len(raw) * self._acoustics.options.seconds_per_frame
        if isinstance(found := self._aligner.align([Speech(raw, words, 0.0, end)])[0], DtkError):
            raise found
        return found

    @cached_property
    def _transcriber(self) -> Transcriber:
        return Transcriber(self._acoustics)

    @cached_property
    def _aligner(self) -> TextAligner:
        return TextAligner(self._acoustics, self._lexicon)


def load(folder: Name, *, lexicon: Name | None = None) -> Model:
    """Read a model folder. The lexicon adds pronunciations for aligning."""
    return Model(folder, lexicon)


def train(
    corpus: Name, exp: Name, *, lexicon: Name | None = None, system: Kind = "sat", threads: int = 0
) -> Model:
    """Train a recogniser in `exp`, as `dtk train-recogniser` does, and load it. 0 threads use every core."""
    words, cluster = _pronouncing(lexicon), Cluster(nj=threads)
    train_recogniser(Path(corpus), Path(exp), pronouncing=words, system=system, cluster=cluster)
    return Model(Path(exp, "recogniser"), lexicon)


def align_corpus(
    folder: Name, out: Name, *, lexicon: Name | None = None, model: Model | None = None, threads: int = 0
) -> Model:
    """Write a folder's TextGrids, as `dtk align-corpus` does, and return the model that aligned them."""
    words, given = _pronouncing(lexicon), model.folder if model else None
    _aligning.align_corpus(
        Path(folder), Path(out), pronouncing=words, model=given, cluster=Cluster(nj=threads)
    )
    return model or Model(Path(out, "model"), lexicon)


def _pronouncing(lexicon: Name | None) -> Pronouncing:
    return Pronouncing(Path(lexicon) if lexicon else None)


def _audio(sound: Sound) -> Path | Audio:
    if not isinstance(sound, tuple):
        return Path(sound)
    samples, rate = np.asarray(sound[0]), sound[1]
    if samples.dtype.kind != "f" and samples.dtype != np.int16:
        raise DtkError(f"samples must be floats from -1 to 1, or int16, not {samples.dtype}")
    shaped = samples.ndim == 1 or (samples.ndim == 2 and 0 < samples.shape[1] <= 64)
    if not (shaped and np.isfinite(samples).all() and 0 < rate <= MAX_RATE):
        raise DtkError("expected finite samples as (time,) or (time, channels), and their rate in Hz")
    scaled = samples.astype(np.float32) * (32768 if samples.dtype.kind == "f" else 1)
    return Audio(scaled if scaled.ndim == 2 else scaled[:, None], int(rate))
