"""A model folder in memory: from audio to the features that its model scores, with speaker adaptation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.core.weights import Weights
from dtk.feat.extract import extract
from dtk.feat.loudness import is_loud, loudness, smoothed
from dtk.feat.options import FbankOptions, MfccOptions
from dtk.feat.pipeline import apply_transform, cmvn_stats
from dtk.feat.recording import recording_features
from dtk.hmm.lang import Lang
from dtk.infer.labelled import Labelled, weighted
from dtk.io.audio import Audio, audio_extent
from dtk.io.stream import read_matrix
from dtk.models.adapter import Adapter
from dtk.models.files import read_hmm, read_model
from dtk.models.hmm import Hmm
from dtk.models.model import Model
from dtk.stages.feature_settings import model_settings
from dtk.steps.system import System
from dtk.update.fmllr import FmllrOptions

_NEAR_SPEECH = 201  # frames, centred on a loud one
# Each utterance's posteriors under a model, or None if it has none.
Labeller = Callable[[Model, Sequence[Array]], Sequence[Weights | None]]


def audio_options(folder: Path | str) -> MfccOptions | FbankOptions:
    """How to make a model's features from audio of any rate and any number of channels."""
    if not (options := model_settings(folder).options):
        raise DtkError(f"{folder}: it does not say how its features are made; import-kaldi records that")
    return replace(options, allow_downsample=True, allow_upsample=True, mix_down=True, channel=-1)


class Acoustics:
    def __init__(self, folder: Path | str) -> None:
        self.system = system = System.read(folder)
        self.options = audio_options(folder)
        self.model = read_model(system.model)
        self.lang = Lang.for_model(system.lang, self.model.transitions)
        self._transform = read_matrix(system.transform) if system.transform else None
        self._is_speech = ~np.isin(self.model.transitions.phones, self.lang.silence_phones)
        self._adapting: tuple[Hmm, Hmm] | None = None
        if system.alignment_model:
            self._adapting = read_hmm(system.adapting_model), read_hmm(system.alignment_model)

    def hear(self, audio: Path | Audio) -> Array:
        """The raw features, of which there are none if the audio is shorter than a frame."""
        duration = audio.duration if isinstance(audio, Audio) else audio_extent(audio)[0]
        if duration < self.options.frame_length / 1000 + self.options.seconds_per_frame:
            return np.zeros((0, 0), np.float32)
        if isinstance(audio, Audio):
            return extract(audio, self.options, "0")
        return recording_features(audio, self.options)

    def features(
        self,
        raw: Sequence[Array],
        label: Labeller,
        known_speaker: bool = False,
        passes: int = 2,
        fmllr: FmllrOptions = FmllrOptions(),
    ) -> list[Array]:
        """What the model scores, given all of one speaker's raw features."""
        frames = np.concatenate(raw)
        if not known_speaker:  # Long silences would pull the mean away from any that training saw.
            frames = frames[smoothed(is_loud(loudness(frames, self.options)), _NEAR_SPEECH) > 0]
        stats = cmvn_stats(frames if len(frames) else np.concatenate(raw))
        feats = plain = [self.system.pipeline.apply(each, stats, self._transform) for each in raw]
        if not self._adapting:
            return feats
        target, unadapted = self._adapting
        for adapter in [Adapter(target, fmllr, unadapted)] + [Adapter(target, fmllr)] * (passes - 1):
            labelled = (
                Labelled(original, weighted(weights, self._is_speech), scored)
                for original, weights, scored in zip(plain, label(adapter.posterior_model, feats), feats)
                if weights is not None
            )
            transform = adapter.adapt(labelled).transform
            feats = [apply_transform(each, transform) for each in plain]
        return feats
