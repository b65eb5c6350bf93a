"""Training a model that aligns a corpus, from nothing but that corpus."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.corpus.folder import Utterance
from dtk.corpus.pieces import is_long, pieces_of
from dtk.corpus.pronouncer import LANG
from dtk.corpus.rough import rough_word_frames
from dtk.corpus.suspects import excess_sound
from dtk.corpus.timing import Alignment
from dtk.corpus.words import folded
from dtk.feat.loudness import loudness
from dtk.feat.pipeline import UNCHANGED
from dtk.feat.settings import FeatureSettings
from dtk.graph.dictionary import Entry
from dtk.graph.lexicon import write_lang
from dtk.graph.preparation import build_lang
from dtk.io.data import DataFolder
from dtk.stages.feature_settings import write_features
from dtk.steps.acoustics import Acoustics
from dtk.steps.corpus_alignment import HeardCorpus
from dtk.steps.ml_training import Size
from dtk.steps.systems.train_mono import train_mono
from dtk.steps.systems.train_sat import train_sat
from dtk.steps.systems.train_tri import train_tri
from dtk.steps.text_aligner import TextAligner

log = logging.getLogger(__name__)
_ENOUGH_MINUTES = 5
_MONO_ITERS, _TIED = 16, Size(num_iters=8)


class AlignerTraining:
    """Monophones, triphones and, for several speakers, speaker adaptation, from a flat start."""

    def __init__(self, heard: HeardCorpus, entries: Sequence[Entry]) -> None:
        self._heard, self._entries = heard, entries
        self._phones = {entry.word: entry.phones for entry in reversed(entries)}
        usable = list(filter(self._is_plausible, heard.feats))
        if not usable:
            first = next(iter(heard.feats)).recording.path
            raise DtkError(f"every recording is too short or too long for its transcript, as {first} is")
        self._short, self._long = [u for u in usable if not is_long(u)], list(filter(is_long, usable))

    def train(self, folder: Path) -> TextAligner:
        heard, cluster, minutes = self._heard, self._heard.cluster, _minutes(self._short + self._long)
        log.info("training on %.1f minutes by %d speaker(s)", minutes, len(heard.speakers))
        if minutes < _ENOUGH_MINUTES:
            log.warning("under %d minutes is little to learn from: add more, or use --model", _ENOUGH_MINUTES)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (
            TemporaryDirectory(prefix=".training-", dir=folder.parent.absolute()) as scratch,
            _without_warnings(),
        ):
            lang, mono, tri = (Path(scratch, name) for name in ("lang", "mono", "tri"))
            write_lang(lang, *build_lang(self._entries, LANG))
            from_nothing = self._long and _minutes(self._short) < max(_ENOUGH_MINUTES, min(minutes / 2, 30))
            data = self._data(Path(scratch, "first"), self._rough_times() if from_nothing else {})
            train_mono(data, lang, mono, num_iters=_MONO_ITERS, cluster=cluster)
            if self._long:
                found = heard.align(self._aligner(mono), self._long)
                times = {u: each.word_times for u, each in found.items() if isinstance(each, Alignment)}
                data = self._data(Path(scratch, "second"), times) if times else data
            train_tri(data, mono, tri if len(heard.speakers) > 1 else folder, size=_TIED, cluster=cluster)
            if len(heard.speakers) > 1:
                train_sat(data, tri, folder, size=_TIED, cluster=cluster)
        return self._aligner(folder)

    def _aligner(self, folder: Path) -> TextAligner:
        aligner = TextAligner(Acoustics(folder), self._entries)
        aligner.learn(self._heard.words())
        return aligner

    def _spoken(self, utterance: Utterance) -> list[tuple[str, ...]]:
        return [self._phones[folded(word)] for word in utterance.words]

    def _is_plausible(self, utterance: Utterance) -> bool:
        count, loud = sum(map(len, self._spoken(utterance))), self._heard.loud[utterance]
        excess = excess_sound(loud, self._heard.shift, len(utterance.words), count)
        return LANG.num_nonsil_states * count <= len(loud) and not excess

    def _rough_times(self) -> dict[Utterance, Array]:
        heard, utterances = self._heard, self._long + self._short
        inputs = [
            (heard.feats[u], loudness(heard.feats[u], heard.options), self._spoken(u)) for u in utterances
        ]
        return {u: u.start + heard.shift * frames for u, frames in zip(self._long, rough_word_frames(inputs))}

    def _data(self, folder: Path, times: Mapping[Utterance, Array]) -> Path:
        """A data folder of the short utterances, and of the pieces of the long ones that have word times."""
        heard = self._heard
        feats = {utterance: heard.feats[utterance] for utterance in self._short}
        for whole, words in times.items():
            for piece in pieces_of(whole, words):
                first, end = (round((time - whole.start) / heard.shift) for time in (piece.start, piece.end))
                feats[piece] = heard.feats[whole][first:end]
        keyed = {f"{number:07}-{utterance.key}": utterance for number, utterance in enumerate(feats)}
        text = {key: " ".join(map(folded, utterance.words)) for key, utterance in keyed.items()}
        DataFolder({key: utterance.speaker for key, utterance in keyed.items()}, text=text).write(folder)
        table, settings = (
            f"ark,scp:{folder}/feats.ark,{folder}/feats.scp",
            FeatureSettings(heard.options, UNCHANGED),
        )
        write_features(table, zip(keyed, feats.values()), settings)
        return folder


def _minutes(utterances: Iterable[Utterance]) -> float:
    return sum(utterance.end - utterance.start for utterance in utterances) / 60


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Training skips the same utterances again and again. The last alignment lists them, once."""
    toolkit = logging.getLogger("dtk")
    level = toolkit.level
    toolkit.setLevel(logging.ERROR)
    try:
        yield
    finally:
        toolkit.setLevel(level)
