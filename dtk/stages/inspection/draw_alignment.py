import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError
from dtk.feat.perturbation import Perturbation, read_perturbations
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import read_transitions
from dtk.inspection.spectrogram import Tiers, spectrogram
from dtk.inspection.tiers import alignment_tiers, textgrid_tiers
from dtk.io.audio import Audio, read_audio
from dtk.io.codecs import INTS
from dtk.io.data import PERTURBATION, DataFolder, Segment
from dtk.io.files import write_text
from dtk.io.recordings import open_clips
from dtk.io.specifiers import is_specifier
from dtk.io.tables import lookup_table
from dtk.stages.feature_settings import model_settings

_MAX_SECONDS = 60


@dataclass(frozen=True)
class View:
    start: Annotated[float, "Draw from this time, in seconds."] = 0.0
    end: Annotated[float | None, "Draw up to this time; by default, to the end."] = None
    max_frequency: Annotated[float, "The top of the spectrogram, in Hz."] = 8000.0

    def __post_init__(self) -> None:
        if not 0 <= self.start < (math.inf if self.end is None else self.end):
            raise DtkError("--start must be at least 0, and before --end")
        if not self.max_frequency >= 100:
            raise DtkError("--max-frequency is in Hz, and must be at least 100")


def draw_alignment(
    audio: Path,
    alignment: str,
    svg: Path,
    *,
    model: Annotated[str | None, "ALIGNMENT is a table of this model's alignments, not a TextGrid."] = None,
    lang: Annotated[Path | None, "Its lang folder; by default, lang beside the model."] = None,
    key: Annotated[str | None, "The utterance to draw from a table; by default, the first."] = None,
    view: View = View(),
) -> None:
    """Draw a spectrogram with its words and phones, as SVG.

    AUDIO is a recording. With --model it may be a data folder, whose transcript then gives the words.

        dtk draw-alignment corpus/one.wav out/one.TextGrid one.svg
        dtk draw-alignment --model=exp/tri/final.mdl --key=utt1 data/train ark:ali.ark utt1.svg
    """
    audio, svg = Path(audio), Path(svg)
    if svg.suffix.lower() not in (".svg", ""):
        raise DtkError(f"{svg}: the picture is SVG, so its name should end in .svg")
    if model:
        title, sound, tiers = _from_table(audio, alignment, model, lang or Path(model).parent / "lang", key)
    elif lang or key or audio.is_dir() or is_specifier(alignment):
        raise DtkError("an alignment table, a data folder, --lang and --key all need --model")
    else:
        title, sound, tiers = audio.name, read_audio(audio), textgrid_tiers(Path(alignment))
    last = max((end for spans in tiers.values() for _, end, _ in spans), default=0)
    if last > sound.duration + 0.5:
        raise DtkError(f"{alignment} runs to {last:.2f} s, but {sound.name} ends at {sound.duration:.2f} s")
    write_text(svg, spectrogram(_excerpt(sound, view), tiers, view.start, view.max_frequency, title) + "\n")


def _from_table(audio: Path, rspec: str, model: str, lang: Path, key: str | None) -> tuple[str, Audio, Tiers]:
    transitions = read_transitions(model)
    language = Lang.for_model(lang, transitions)
    with lookup_table(rspec, INTS) as table:
        key = key or next(iter(table), "any utterance")
        alignment = table.require(key)
    sound, words = _utterance(audio, key) if audio.is_dir() else (read_audio(audio), None)
    try:
        shift = model_settings(model).seconds_per_frame
        return key, sound, alignment_tiers(alignment, transitions, language, shift, words)
    except DtkError as error:
        raise DtkError(f"{rspec}: entry {key}: {error}") from None


def _utterance(folder: Path, key: str) -> tuple[Audio, list[str] | None]:
    data = DataFolder.read(folder)
    if key not in data.utt2spk:
        raise DtkError(f"{folder} has no utterance {key}")
    segment = data.segments.get(key, Segment(key, 0, -1))
    changes = read_perturbations(folder / PERTURBATION) if PERTURBATION in data.extras else {}
    speed = changes.get(segment.recording, Perturbation()).speed
    with open_clips(f"scp:{folder / 'wav.scp'}", {key: segment}) as clips:
        sound = next(clips)[1].read(speed)
    words = data.text[key].split() if key in data.text else None
    return replace(sound, rate=round(sound.rate * speed)), words


def _excerpt(sound: Audio, view: View) -> Audio:
    start, end = (min(time, sound.duration) for time in (view.start, view.end or math.inf))
    if end - start > _MAX_SECONDS:
        raise DtkError(f"{sound.name}: at most {_MAX_SECONDS} s can be drawn; choose with --start and --end")
    if not len(samples := sound.samples[round(start * sound.rate) : round(end * sound.rate)]):
        raise DtkError(f"{sound.name}: nothing to draw from {view.start:g} s; it lasts {sound.duration:g} s")
    return replace(sound, samples=samples)
