"""What the discriminative accumulators share: their labels, their references and their report."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import require
from dtk.core.errors import DtkError
from dtk.core.scores import Scores
from dtk.core.stats import Stats
from dtk.criteria.labels import Labels
from dtk.criteria.outcome import Reference
from dtk.criteria.settings import CriterionSettings
from dtk.graph.lexicon import read_pronunciations
from dtk.hmm.alignment import check_alignment, check_frames
from dtk.hmm.forced import Aligner, Forcing
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions
from dtk.io.codecs import INTS
from dtk.io.fst import GRAPH
from dtk.io.tables import Lookup, lookup_table
from dtk.models.files import read_model
from dtk.models.model import Model

log = logging.getLogger(__name__)
LangOption = Annotated[Path | None, "The lang folder, for silence phones, phone names and word boundaries."]
AlignmentsOption = Annotated[
    str | None,
    "With training graphs: measure accuracy against this table of alignments, not their best paths.",
]
Utterances = Iterable[tuple[str, Array]]


def read_labels(transitions: Transitions, folder: Path | None, settings: CriterionSettings) -> Labels:
    if folder is None:
        if settings.criterion in ("mwe", "mpe"):
            raise DtkError(f"--criterion={settings.criterion} needs --lang")
        if settings.silence_weight != 1:
            raise DtkError("--silence-weight needs --lang")
        return Labels(transitions)
    lang = Lang.for_model(folder, transitions)
    if settings.criterion != "mwe":
        return Labels(transitions, lang)
    if not lang.word_boundaries:
        raise DtkError(f"{folder}: mwe needs position-dependent phones, and there is no word_boundary.int")
    return Labels(transitions, lang, read_pronunciations(Path(folder), lang))


def read_ancestor(name: str | None, model: Model) -> Model:
    """The named model, from which training has led to `model`; by default that model itself."""
    if name is None:
        return model
    ancestor = read_model(name)
    if not np.array_equal(ancestor.transitions.pdfs, model.transitions.pdfs):
        raise DtkError(f"{name}: its transition ids are not those of the model being trained")
    return ancestor


class Alignments:
    """References that are stored as alignments."""

    def __init__(self, table: Lookup[Any], model: Model) -> None:
        self._table, self._model = table, model

    def noting(self, utterances: Utterances) -> Utterances:
        """The features must pass through here before their references are asked for."""
        return utterances

    def reference(self, key: str, scores: Scores) -> Reference:
        return self.stored(key, scores.num_frames)

    def stored(self, key: str, num_frames: int) -> Reference:
        check_alignment(self._model.transitions, alignment := self._table.require(key))
        check_frames(alignment, num_frames)
        return Reference(alignment)


class TrainingGraphs(Alignments):
    """References that are training graphs, each with its best path under the given model."""

    def __init__(self, table: Lookup[Any], model: Model) -> None:
        super().__init__(table, model)
        self._aligner = Aligner(model.transitions, Forcing(beam=20.0, retry_beam=80.0))
        self._waiting: dict[str, Array] = {}

    def noting(self, utterances: Utterances) -> Utterances:
        for key, feats in utterances:
            self._waiting[key] = feats
            yield key, feats

    def reference(self, key: str, scores: Scores) -> Reference:
        feats, graph = self._waiting.pop(key), self._table.require(key)
        path = self._aligner.lattice(graph, self._model.score(feats))
        return Reference(path.transitions, path.word, graph)


class AlignedGraphs(Alignments):
    """References that are training graphs, each with a stored alignment."""

    def __init__(self, graphs: Lookup[Any], alignments: Lookup[Any], model: Model) -> None:
        super().__init__(alignments, model)
        self._graphs = graphs

    def reference(self, key: str, scores: Scores) -> Reference:
        return super().reference(key, scores)._replace(graph=self._graphs.require(key))


@contextmanager
def open_references(
    rspecifier: str, model: Model, settings: CriterionSettings, alignments: str | None = None
) -> Iterator[Alignments]:
    if alignments:
        require(settings.numerator == "graph", "alignments", "given only with --numerator=graph")
        with lookup_table(rspecifier, GRAPH) as graphs, lookup_table(alignments, INTS) as paths:
            yield AlignedGraphs(graphs, paths, model)
    elif settings.numerator == "graph":
        with lookup_table(rspecifier, GRAPH) as graphs:
            yield TrainingGraphs(graphs, model)
    else:
        with lookup_table(rspecifier, INTS) as paths:
            yield Alignments(paths, model)


def drop_transition_counts(stats: Stats) -> None:
    """For a criterion whose weights tell pdfs apart, but not transitions."""
    for side in stats.sides.keys() - {"ml"}:
        stats.sides[side].transitions[:] = 0


def report(stats: Stats, settings: CriterionSettings) -> None:
    if not (totals := stats.totals)["frames"]:
        return
    objective, frames = stats.objective_per_frame, totals["frames"]
    log.info("%s objective %.6g per frame over %d frames", settings.criterion, objective, frames)
    if missing := totals.get("missing_references", 0):
        dropped = f"; dropped {totals['dropped_frames']:.0f} frames" if settings.drop_frames else ""
        log.info("%d of %d denominators lacked the reference%s", missing, totals["utterances"], dropped)
    if missing > totals["utterances"] / 2:
        log.warning("that is most of them: were the denominators made with this model's tree and lexicon?")
