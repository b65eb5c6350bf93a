"""What the two discriminative accumulators share: reading labels and references, and writing statistics."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.scores import Scores
from dtk.core.stats import Stats
from dtk.criteria.labels import Labels
from dtk.criteria.outcome import Reference
from dtk.criteria.settings import CriterionSettings
from dtk.graph.lexicon import read_pronunciations
from dtk.hmm.alignment import check_alignment
from dtk.hmm.forced import Aligner, Forcing
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions
from dtk.io.codecs import INTS
from dtk.io.fst import GRAPH
from dtk.io.tables import lookup_table

log = logging.getLogger(__name__)
LangOption = Annotated[Path | None, "The lang folder, for silence phones, phone names and word boundaries."]


def read_labels(transitions: Transitions, folder: Path | None, settings: CriterionSettings) -> Labels:
    if folder is None:
        if settings.criterion in ("mwe", "mpe"):
            raise DtkError(f"--criterion={settings.criterion} needs --lang")
        if settings.silence_weight != 1:
            raise DtkError("--silence-weight needs --lang")
        return Labels(transitions)
    lang = Lang.read(folder)
    lang.check_model(transitions)
    if settings.criterion != "mwe":
        return Labels(transitions, lang)
    if not lang.word_boundaries:
        raise DtkError(f"{folder}: mwe needs position-dependent phones, and there is no word_boundary.int")
    return Labels(transitions, lang, read_pronunciations(Path(folder), lang))


@contextmanager
def references(
    rspecifier: str, transitions: Transitions, settings: CriterionSettings
) -> Iterator[Callable[[str, Scores], Reference]]:
    """A function from a key and its scores to its reference: a stored alignment, or a graph's best path."""
    if settings.numerator == "graph":
        aligner = Aligner(transitions, Forcing(beam=20.0, retry_beam=80.0))
        with lookup_table(rspecifier, GRAPH) as graphs:

            def aligned(key: str, scores: Scores) -> Reference:
                path = aligner.lattice(graph := graphs.require(key), scores)
                return Reference(path.transitions, path.word, graph)

            yield aligned
        return
    with lookup_table(rspecifier, INTS) as alignments:

        def stored(key: str, scores: Scores) -> Reference:
            check_alignment(transitions, alignment := alignments.require(key))
            if len(alignment) != scores.num_frames:
                raise UnusableUtterance(
                    f"its alignment has {len(alignment)} frames, but its features {scores.num_frames}"
                )
            return Reference(alignment)

        yield stored


def report(stats: Stats, settings: CriterionSettings) -> None:
    if not (totals := stats.totals)["frames"]:
        return
    objective, frames = stats.objective_per_frame, totals["frames"]
    log.info("%s objective %.6g per frame over %d frames", settings.criterion, objective, frames)
    if missing := totals["missing_references"]:
        dropped = f"; dropped {totals['dropped_frames']:.0f} frames" if settings.drop_frames else ""
        log.info("%d of %d denominators lacked the reference%s", missing, totals["utterances"], dropped)
