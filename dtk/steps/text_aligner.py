"""Aligning typed words to audio with a model folder, in memory."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from dtk.core.arrays import Array
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.graph import Graph
from dtk.core.scores import Scores
from dtk.core.weights import Weights
from dtk.corpus.pronouncer import Pronouncer
from dtk.corpus.timing import Alignment, Timer
from dtk.corpus.words import folded
from dtk.graph.dictionary import Entry, without_stress
from dtk.graph.lexicon import Lexicon, lexicon_graph, read_pronunciations
from dtk.graph.preparation import with_positions
from dtk.graph.training import GraphCompiler
from dtk.hmm.forced import Aligner, Forcing
from dtk.hmm.tree import read_tree
from dtk.models.model import Model
from dtk.stages.threads import in_order
from dtk.steps.acoustics import Acoustics

# The longer an utterance, the more chances its best path has to fall behind.
_SHORT, _LONG, _LONG_FRAMES = Forcing(beam=20, retry_beam=200), Forcing(beam=100, retry_beam=500), 3000
_GRAPHS_AT_ONCE = 200


class Speech(NamedTuple):
    feats: Array  # raw
    words: Sequence[str]
    start: float
    end: float


class TextAligner:
    """`lexicon` adds to the model's own words, and replaces those that both have."""

    def __init__(self, acoustics: Acoustics, lexicon: Sequence[Entry] = ()) -> None:
        self.acoustics, lang, transitions = acoustics, acoustics.lang, acoustics.model.transitions
        self._timer = Timer(lang, transitions, acoustics.options.seconds_per_frame)
        self._short, self._long = Aligner(transitions, _SHORT), Aligner(transitions, _LONG)
        self._tree, names = read_tree(acoustics.system.tree), lang.base_names
        listed = read_pronunciations(acoustics.system.lang, lang)
        given = _within(lexicon, set(names.values()), acoustics.system.model.parent)
        replaced = {folded(entry.word) for entry in given}
        own = (Entry(lang.words.name(word), tuple(map(names.__getitem__, ids))) for word, ids in listed)
        noises = [ids[0] for word, ids in listed if word == lang.unknown_word] + lang.silence_phones[:1]
        self.pronouncer = Pronouncer(
            [*given, *(entry for entry in own if folded(entry.word) not in replaced)],
            set(names.values()),
            [names[phone] for phone in noises],
        )

    def learn(self, words: Iterable[str]) -> list[Entry]:
        """Get ready to align these words, and return their pronunciations."""
        entries, lang = self.pronouncer.entries(map(folded, words)), self.acoustics.lang
        self._ids = {entry.word: number for number, entry in enumerate(entries, 1)}
        pronunciations = {
            (self._ids[entry.word], tuple(map(lang.phones.id, with_positions(entry.phones)))): entry.odds
            for entry in entries
        }
        lexicon = lexicon_graph(lang, Lexicon(pronunciations))
        self._compiler = GraphCompiler(lang, lexicon, self._tree, self.acoustics.model.transitions)
        return entries

    def align(
        self, speech: Sequence[Speech], known_speaker: bool = False, threads: int = 1
    ) -> list[Alignment | UnusableUtterance]:
        """One speaker's utterances, each as its alignment or as the reason why it has none."""
        texts = [[self._ids[folded(word)] for word in each.words] for each in speech]
        batches = (texts[first : first + _GRAPHS_AT_ONCE] for first in range(0, len(texts), _GRAPHS_AT_ONCE))
        graphs = [graph for batch in batches for graph in self._compiler.compile_all(batch)]

        def label(model: Model, feats: Sequence[Array]) -> list[Weights | None]:
            paths = in_order(
                lambda n: self._path(graphs[n], model.score(feats[n])), range(len(feats)), threads
            )
            return [None if isinstance(ids, Exception) else Weights.from_alignment(ids) for ids in paths]

        feats = self.acoustics.features([each.feats for each in speech], label, known_speaker)

        def timed(number: int) -> Alignment | UnusableUtterance:
            ids = self._path(graphs[number], scores := self.acoustics.model.score(feats[number]))
            return ids if isinstance(ids, Exception) else self._timer.timed(ids, scores, *speech[number][1:])

        return list(in_order(timed, range(len(speech)), threads))

    def _path(self, graph: Graph, scores: Scores) -> Array | UnusableUtterance:
        try:
            return (self._long if scores.num_frames > _LONG_FRAMES else self._short).alignment(graph, scores)
        except UnusableUtterance as cause:
            return cause.with_traceback(None)


def _within(lexicon: Sequence[Entry], phones: set[str], model: Path) -> list[Entry]:
    """The entries that the model can say, if need be without their stress marks."""
    forms = (e if phones.issuperset(e.phones) else without_stress([e])[0] for e in lexicon)
    usable = [entry for entry in forms if phones.issuperset(entry.phones)]
    if 2 * len(usable) < len(lexicon):
        foreign = min({phone for entry in lexicon for phone in entry.phones} - phones)
        raise DtkError(f"most of the lexicon's words have phones that {model} lacks, such as {foreign}")
    return usable
