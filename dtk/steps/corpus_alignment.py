"""A corpus with its features in memory, ready to align."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.corpus.folder import Corpus, Problem, Utterance
from dtk.corpus.suspects import doubts
from dtk.corpus.timing import Alignment
from dtk.corpus.words import folded
from dtk.feat.loudness import is_loud, loudness
from dtk.feat.options import FbankOptions, MfccOptions
from dtk.feat.recording import recording_features
from dtk.io.limits import MAX_FRAMES
from dtk.stages.threads import in_order
from dtk.steps.cluster import Cluster
from dtk.steps.text_aligner import Speech, TextAligner


class HeardCorpus:
    """The utterances that have features. The others join the corpus's problems."""

    def __init__(self, corpus: Corpus, options: MfccOptions | FbankOptions, cluster: Cluster) -> None:
        self.corpus, self.options, self.cluster = corpus, options, cluster
        self.shift = options.seconds_per_frame
        found = zip(corpus.utterances, in_order(self._features, corpus.utterances, cluster.num_threads))
        self.feats = {utterance: feats for utterance, feats in found if feats is not None}
        corpus.require(self.feats)
        self.speakers = _by_speaker(self.feats)
        self.loud: dict[Utterance, Array] = {}
        for utterances in self.speakers.values():
            levels = [loudness(self.feats[each], options) for each in utterances]
            bounds = np.cumsum([len(each) for each in levels[:-1]], dtype=int)
            self.loud.update(zip(utterances, np.split(is_loud(np.concatenate(levels)), bounds)))

    def _features(self, utterance: Utterance) -> Array | None:
        try:
            if utterance.end - utterance.start > MAX_FRAMES * self.shift:
                raise DtkError(f"it is longer than the limit of {MAX_FRAMES * self.shift / 3600:.1f} hours")
            return recording_features(utterance.recording.path, self.options, utterance.start, utterance.end)
        except DtkError as error:
            self.corpus.fail(utterance, error)
            return None

    def words(self) -> list[str]:
        return [folded(word) for utterance in self.feats for word in utterance.words]

    def align(
        self, aligner: TextAligner, utterances: Iterable[Utterance]
    ) -> dict[Utterance, Alignment | str]:
        """Each alignment, or the reason why there is none. The aligner must have learnt `words()`."""
        results: dict[Utterance, Alignment | str] = {}
        for speaker, own in _by_speaker(utterances).items():
            speech = [Speech(self.feats[u], u.words, u.start, min(u.end, u.recording.duration)) for u in own]
            known = speaker in aligner.acoustics.system.speakers
            for utterance, found in zip(own, aligner.align(speech, known, self.cluster.num_threads)):
                results[utterance] = found if isinstance(found, Alignment) else str(found)
        return results

    def align_all(self, aligner: TextAligner) -> dict[Utterance, Alignment]:
        """The alignments. Failed and suspect utterances join the corpus's problems."""
        alignments = {}
        for utterance, found in self.align(aligner, self.feats).items():
            if isinstance(found, str):
                self.corpus.fail(utterance, found)
                continue
            alignments[utterance] = found
            if reason := doubts(found, self.loud[utterance], self.shift, utterance.start):
                self.corpus.problems.append(
                    Problem("suspect", utterance.recording.path, utterance.key, reason)
                )
        return alignments


def _by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    speakers = defaultdict(list)
    for utterance in utterances:
        speakers[utterance.speaker].append(utterance)
    return speakers
