"""Searching a transcript's graph: the Viterbi alignment, and Baum-Welch's posteriors."""

from dataclasses import dataclass
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.checks import check_positive, check_range
from dtk.core.errors import UnusableUtterance
from dtk.core.graph import Graph
from dtk.core.lattice import Lattice
from dtk.core.scores import Scores
from dtk.core.weights import Weights
from dtk.hmm.alignment import check_fits, shortest_path
from dtk.hmm.transitions import Transitions
from dtk.infer.forward_backward import forward_backward
from dtk.infer.search import Beams, NoPath, search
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

    def lattice(self, graph: Graph, scores: Scores, lattice_beam: float = 0.0) -> Lattice:
        """The paths within `lattice_beam` of the best, frame by frame."""
        if graph.start < 0:
            raise UnusableUtterance("its graph is empty")
        searched, forcing = SearchGraph(graph, scores.pdfs, self._costs), self.forcing
        for beam in [forcing.beam] + [forcing.retry_beam] * (forcing.retry_beam > forcing.beam):
            try:
                beams = Beams(beam, _MAX_ACTIVE, _MIN_ACTIVE)
                return search(searched, scores, beams, forcing.acoustic_scale, lattice_beam)
            except NoPath:
                pass
        check_fits(graph, shortest_path(graph), scores.num_frames)
        raise UnusableUtterance(f"no alignment within a beam of {beam:g}; the transcript may be wrong")

    def alignment(self, graph: Graph, scores: Scores) -> Array:
        return self.lattice(graph, scores).transitions

    def posteriors(self, graph: Graph, scores: Scores, lattice_beam: float) -> tuple[float, Weights]:
        """The log of the paths' total scaled likelihood, and each transition's posterior at each frame."""
        lattice = self.lattice(graph, scores, lattice_beam)
        found = forward_backward(lattice, lattice.costs(self.forcing.acoustic_scale))
        emits = lattice.lengths > 0
        return found.log_total, Weights(
            lattice.times[lattice.source[emits]], lattice.transitions, found.arcs[emits]
        )
