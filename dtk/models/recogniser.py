"""A model and a decoding graph, ready to turn features into words or lattices."""

import logging
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.checks import check_positive
from dtk.core.errors import UnusableUtterance
from dtk.core.graph import Graph
from dtk.core.lattice import Lattice
from dtk.infer.search import Beams, search
from dtk.infer.search_graph import SearchGraph
from dtk.lattice.determinize import determinize
from dtk.models.model import Model

log = logging.getLogger(__name__)
Warn = Callable[[str], None]
LATTICE_BEAM = 7.0


@dataclass(frozen=True)
class Decoding:
    beams: Beams = Beams()
    acoustic_scale: Annotated[float, "Scale on the log-likelihoods."] = 0.1
    allow_partial: Annotated[bool, "When no path reaches a final state, use the best unfinished ones."] = True

    def __post_init__(self) -> None:
        check_positive(acoustic_scale=self.acoustic_scale)


class Recogniser:
    """Threads may share it."""

    def __init__(self, model: Model, graph: Graph, decoding: Decoding = Decoding()) -> None:
        # Weighing the acoustics down finds the same paths, and leaves lattices with the graph's own costs.
        self.decoding = replace(decoding, acoustic_scale=decoding.acoustic_scale / model.lm_weight)
        self.model, self._graph = model, SearchGraph(graph, model.pdfs)

    def using(self, model: Model, decoding: Decoding) -> "Recogniser":
        """The same graph, with another model that has the same tree. Its `lm_weight` is not applied."""
        other = copy(self)
        other.model, other.decoding = model, decoding
        return other

    def state_lattice(self, feats: Array, beam: float = 0.0, warn: Warn = log.warning) -> Lattice:
        """Every alignment within `beam` of the best, frame by frame; by default, the best alone."""
        if not len(feats):
            raise UnusableUtterance("it has no frames")
        scores, settings = self.model.score(feats), self.decoding
        limits = settings.beams, settings.acoustic_scale, beam
        return search(self._graph, scores, *limits, allow_partial=settings.allow_partial, warn=warn)

    def lattice(self, feats: Array, beam: float = LATTICE_BEAM, warn: Warn = log.warning) -> Lattice:
        """The best alignment of each word sequence within `beam` of the best."""

        def narrowed(used: float) -> None:
            warn(f"the lattice beam was narrowed to {used:.2g} to bound memory")

        states = self.state_lattice(feats, beam, warn)
        return determinize(states, self.decoding.acoustic_scale, beam, on_narrowed=narrowed)
