"""Signs that a transcript is not what was said. `loud` marks an utterance's loud frames."""

import numpy as np

from dtk.core.arrays import Array
from dtk.corpus.timing import Alignment
from dtk.corpus.words import is_marker

_SPARE_SECONDS, _SECONDS_PER_PHONE = 1.5, 0.25  # of loud frames; speech has about 0.05 for each phone
_RUN = 30  # phones
LEAST_CONFIDENCE = 0.2


def excess_sound(loud: Array, shift: float, num_words: int, num_phones: int) -> str:
    """Why there is too much sound for the transcript, or nothing. It needs no model."""
    if loud.sum() * shift <= _SPARE_SECONDS + _SECONDS_PER_PHONE * num_phones:
        return ""
    return f"{len(loud) * shift:.0f} s of audio holds far more sound than its {num_words} word(s) explain"


def doubts(alignment: Alignment, loud: Array, shift: float, start: float) -> str:
    """The reasons to check an utterance that begins at `start`, or nothing."""
    if all(is_marker(word.label) for word in alignment.words):
        return ""
    reasons = [excess_sound(loud, shift, len(alignment.words), len(alignment.phones))]
    edges = np.array([start, *alignment.word_times.ravel(), np.inf])
    frames = np.minimum((edges - start) / shift, len(loud)).astype(int).reshape(-1, 2)
    in_pauses = np.diff(np.append(0, loud.cumsum())[frames])[:, 0] * shift
    if in_pauses.max() > _SPARE_SECONDS:
        first, last = start + shift * frames[in_pauses.argmax()]
        reasons.append(f"the sound from {first:.1f} to {last:.1f} s is not in the transcript")
    run = min(_RUN, len(alignment.phones))
    means = np.convolve([phone.confidence for phone in alignment.phones], np.ones(run) / run, "valid")
    if means.min() < LEAST_CONFIDENCE:
        worst = alignment.phones[means.argmin() :][:run]
        place = f"from {worst[0].start:.1f} to {worst[-1].end:.1f} s"
        reasons.append(f"the words {place} fit poorly, with a confidence of {means.min():.2f}")
    return "; ".join(filter(None, reasons))
