"""Searching a transcript's graph: the Viterbi alignment, and Baum-Welch's posteriors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array, offsets_of
from dtk.core.checks import check_positive, check_range
from dtk.core.errors import UnusableUtterance
from dtk.core.graph import Graph
from dtk.core.lattice import Lattice
from dtk.core.scores import Scores
from dtk.core.weights import Weights
from dtk.hmm.alignment import check_fits, shortest_path
from dtk.hmm.transitions import Transitions
from dtk.infer.forward_backward import forward_backward
from dtk.infer.search import Beams, NoPath, search_each
from dtk.infer.search_graph import SearchGraph

_MIN_ACTIVE, _MAX_ACTIVE = 20, 2**30


@dataclass(frozen=True)
class Forcing:
    beam: Annotated[float, "The search's beam, in scaled costs."] = 10.0
    retry_beam: Annotated[float, "The beam for a second try when no path reaches the end; 0 for none."] = 40.0
    acoustic_scale: Annotated[float, "Scale on the log-likelihoods."] = 0.1
    transition_scale: Annotated[
        float, "Scale on the log probabilities of where to go on leaving a state."
    ] = 1.0
    self_loop_scale: Annotated[float, "Scale on the log probabilities of staying or leaving."] = 0.1

    def __post_init__(self) -> None:
        check_positive(acoustic_scale=self.acoustic_scale)
        check_range(0, 100, transition_scale=self.transition_scale, self_loop_scale=self.self_loop_scale)


BAUM_WELCH = Forcing(beam=100.0, retry_beam=400.0, acoustic_scale=1.0, self_loop_scale=1.0)


class Aligner:
    """Searches training graphs, which hold no transition probabilities, with those of a model."""

    def __init__(self, transitions: Transitions, forcing: Forcing = Forcing()) -> None:
        self.forcing = forcing
        self._costs = transitions.costs(forcing.transition_scale, forcing.self_loop_scale)

    def lattices(
        self, graphs: Sequence[Graph], scores: Scores, lengths: Array, lattice_beam: float = 0.0
    ) -> list[Lattice | UnusableUtterance]:
        """What `lattice` returns or raises for each of some utterances that are scored end to end."""
        found: list[Lattice | UnusableUtterance] = [UnusableUtterance("its graph is empty")] * len(graphs)
        waiting, forcing = [index for index, graph in enumerate(graphs) if graph.start >= 0], self.forcing
        for beam in [forcing.beam] + [forcing.retry_beam] * (forcing.retry_beam > forcing.beam):
            if not waiting:
                break
            graph, starts = Graph.side_by_side([graphs[index] for index in waiting])
            tasks = np.column_stack((starts, offsets_of(lengths)[waiting], lengths[waiting]))
            searched, beams = (
                SearchGraph(graph, scores.pdfs, self._costs),
                Beams(beam, _MAX_ACTIVE, _MIN_ACTIVE),
            )
            results = search_each(searched, scores, tasks, beams, forcing.acoustic_scale, lattice_beam)
            for index, result in zip(waiting, results):
                found[index] = result
            waiting = [index for index in waiting if isinstance(found[index], NoPath)]
        for index in waiting:
            found[index] = _why_unaligned(graphs[index], lengths[index], beam)
        return found

    def lattice(self, graph: Graph, scores: Scores, lattice_beam: float = 0.0) -> Lattice:
        """The paths within `lattice_beam` of the best, frame by frame."""
        [found] = self.lattices([graph], scores, np.array([scores.num_frames]), lattice_beam)
        if isinstance(found, UnusableUtterance):
            raise found
        return found

    def alignment(self, graph: Graph, scores: Scores) -> Array:
        return self.lattice(graph, scores).transitions

    def posteriors(self, graph: Graph, scores: Scores, lattice_beam: float) -> tuple[float, Weights]:
        return self.posteriors_in(self.lattice(graph, scores, lattice_beam))

    def posteriors_in(self, lattice: Lattice) -> tuple[float, Weights]:
        """The log of the paths' total scaled likelihood, and each transition's posterior at each frame."""
        found = forward_backward(lattice, lattice.costs(self.forcing.acoustic_scale))
        return found.log_total, Weights.from_arcs(lattice, found.arcs)


def _why_unaligned(graph: Graph, num_frames: int, beam: float) -> UnusableUtterance:
    try:
        check_fits(graph, shortest_path(graph), num_frames)
    except UnusableUtterance as cause:
        return cause
    return UnusableUtterance(f"no alignment within a beam of {beam:g}; the transcript may be wrong")
