"""A recogniser folder in memory: from raw features to timed words."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.weights import Weights
from dtk.corpus.timing import Timed
from dtk.feat.loudness import loudness, smoothed
from dtk.io.fst import read_graph
from dtk.lattice.boundaries import split_words
from dtk.lattice.mbr import timed_words
from dtk.lattice.posteriors import lattice_weights
from dtk.lattice.scales import Scales
from dtk.lattice.vocabulary import non_words
from dtk.models.model import Model
from dtk.models.recogniser import Decoding, Recogniser
from dtk.scoring.results import read_weights
from dtk.stages.threads import in_order
from dtk.steps.acoustics import Acoustics
from dtk.steps.recognition import ADAPTATION_BEAMS, ADAPTATION_LATTICE_BEAM, Recognition

GRAPH, WEIGHTS = "HCLG.fst", "recogniser.json"
_FEWEST_FRAMES, _MOST_FRAMES = 10, 3000  # in one search
_LEAST_CONTRAST = 3.0  # decibels between the loudest and the quietest tenth of a second


@dataclass(frozen=True)
class Transcript:
    words: list[Timed]

    @property
    def text(self) -> str:
        return " ".join(word.label for word in self.words)


class Transcriber:
    def __init__(self, acoustics: Acoustics, settings: Recognition = Recognition(), threads: int = 1) -> None:
        self._acoustics, self._settings, self._threads = acoustics, settings, threads
        folder = acoustics.system.model.parent
        if not (folder / WEIGHTS).exists():
            raise DtkError(f"{folder}: it has no language model yet; make-recogniser adds one")
        weight, penalty = read_weights(folder / WEIGHTS)
        self._scales, self._ignored = Scales(1 / weight, word_ins_penalty=penalty), non_words(acoustics.lang)
        self._recogniser = Recogniser(acoustics.model, read_graph(folder / GRAPH), settings.decoding)

    def transcribe(self, recordings: Sequence[Array]) -> list[Transcript]:
        """The words in each of one speaker's recordings, given their raw features."""
        places = [(number, span) for number, raw in enumerate(recordings) for span in self._spans(raw)]
        transcripts = [Transcript([]) for _ in recordings]
        if places:
            pieces = [recordings[number][span] for number, span in places]
            passes, fmllr = self._settings.adaptation_passes, self._settings.fmllr
            feats = self._acoustics.features(pieces, self._label, passes=passes, fmllr=fmllr)
            inputs = zip(feats, (span.start for _, span in places))
            for (number, _), words in zip(places, in_order(self._words, inputs, self._threads)):
                transcripts[number].words.extend(words)
        return transcripts

    def _spans(self, raw: Array) -> Iterator[slice]:
        """Pieces that end at quiet places. Normalisation would make steady noise look like speech."""
        if len(raw) < _FEWEST_FRAMES:
            return
        levels, start = smoothed(loudness(raw, self._acoustics.options), _FEWEST_FRAMES), 0
        calm = smoothed(levels, 3 * _FEWEST_FRAMES)
        while start < len(raw):
            end, earliest = len(raw), start + _MOST_FRAMES // 3
            if end - start > _MOST_FRAMES:
                end = earliest + int(calm[earliest : earliest + _MOST_FRAMES // 2].argmin())
            if np.ptp(levels[start:end]) >= _LEAST_CONTRAST:
                yield slice(start, end)
            start = end

    def _label(self, model: Model, feats: Sequence[Array]) -> list[Weights | None]:
        scale = self._settings.decoding.acoustic_scale
        recogniser = self._recogniser.using(model, Decoding(ADAPTATION_BEAMS, scale))

        def posteriors(each: Array) -> Weights:
            return lattice_weights(recogniser.lattice(each, ADAPTATION_LATTICE_BEAM, _unsaid), scale)

        return list(in_order(posteriors, feats, self._threads))

    def _words(self, piece: tuple[Array, int]) -> list[Timed]:
        (feats, first), acoustics = piece, self._acoustics
        lattice = self._recogniser.lattice(feats, self._settings.lattice_beam, _unsaid)
        if acoustics.lang.word_boundaries:
            with suppress(UnusableUtterance):  # The words are still right, though their times are rougher.
                lattice = split_words(lattice, acoustics.model.transitions, acoustics.lang)
        found, shift = timed_words(lattice, self._scales.costs(lattice)), acoustics.options.seconds_per_frame
        return [
            Timed(acoustics.lang.words.name(word), *(round(value, 3) for value in values))
            for word, *values in found.in_seconds(shift, shift * first)
            if word not in self._ignored
        ]


def _unsaid(warning: str) -> None:
    """Recordings often stop in the middle of a word, and then the search's best unfinished path is right."""
