"""The loop that compute-mfcc and compute-fbank share."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.feat.extract import extract
from dtk.feat.options import FbankOptions, MfccOptions
from dtk.feat.perturbation import Perturbation, read_perturbations
from dtk.feat.pipeline import UNCHANGED
from dtk.feat.settings import FeatureSettings
from dtk.io.codecs import TOKENS
from dtk.io.data import read_segments
from dtk.io.recordings import Clip, open_clips
from dtk.io.tables import write_table
from dtk.io.text import read_keyed
from dtk.stages.feature_settings import write_features
from dtk.stages.features._speakers import Speakers
from dtk.stages.utterances import Job, each_utterance


@dataclass(frozen=True)
class Sources:
    """The tables that go with the audio."""

    segments: Annotated[str | Path | None, "Cut out utterances: `key recording start end` lines."] = None
    perturbation: Annotated[str | Path | None, "Change recordings: `recording speed volume` lines."] = None
    vtln_map: Annotated[str | Path | None, "Warp factors: `speaker factor` lines, or by utterance."] = None
    utt2spk: Annotated[str | Path | None, "Each utterance's speaker, for --vtln-map."] = None
    min_duration: Annotated[float, "Skip utterances shorter than this many seconds."] = 0.0
    write_utt2dur: Annotated[str | None, "Also write a table of the utterances' durations in seconds."] = None


def compute_features(
    wav_rspec: str,
    feats_wspec: str,
    options: MfccOptions | FbankOptions,
    sources: Sources,
    job: Job,
) -> None:
    segments = read_segments(sources.segments) if sources.segments else None
    perturbations = read_perturbations(sources.perturbation) if sources.perturbation else {}
    warped = _warped_options(options, sources.vtln_map) if sources.vtln_map else None
    speakers = Speakers(sources.utt2spk)
    durations = {}

    def work(key: str, clip: Clip) -> Array:
        chosen = options if warped is None else warped.get(speakers.of(key))
        if chosen is None:
            raise UnusableUtterance(f"no warp factor for {speakers.of(key)} in {sources.vtln_map}")
        change = perturbations.get(clip.segment.recording, Perturbation())
        audio = clip.read(change.speed)
        if (duration := audio.duration / change.speed) < sources.min_duration:
            raise UnusableUtterance(f"{duration:g} s is less than --min-duration")
        feats = extract(audio, chosen, key, change.speed, change.volume)
        durations[key] = [f"{duration:.7g}"]
        return feats

    with open_clips(wav_rspec, segments, job.shard) as clips:
        write_features(feats_wspec, each_utterance(work, clips, job), FeatureSettings(options, UNCHANGED))
    if sources.write_utt2dur:
        write_table(sources.write_utt2dur, TOKENS, sorted(durations.items()))


def _warped_options(
    options: MfccOptions | FbankOptions, name: str | Path
) -> dict[str, MfccOptions | FbankOptions]:
    table = {}
    for key, factor in read_keyed(name, words=1).items():
        try:
            table[key] = replace(options, vtln_warp=float(factor))
        except (ValueError, DtkError) as error:
            raise DtkError(f"{name}: {key}: {error}") from None
    return table
