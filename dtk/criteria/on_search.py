"""MMI whose denominator is every alignment that a beam search of a word graph keeps."""

from dataclasses import replace

from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.core.scores import Scores
from dtk.core.weights import Weights
from dtk.criteria.contest import arc_sums
from dtk.criteria.labels import Labels
from dtk.criteria.outcome import Outcome, Reference
from dtk.criteria.settings import CriterionSettings
from dtk.criteria.sides import sides_of
from dtk.hmm.forced import Aligner, Forcing
from dtk.infer.forward_backward import forward_backward
from dtk.infer.search import Beams, search
from dtk.infer.search_graph import SearchGraph

CRITERIA = ("mmi", "bmmi")
_SPARE_BEAM = 2.0  # The numerator has few paths, and an utterance is lost if none of them ends.


class SearchCriterion:
    """Arcs whose posterior is below `min_weight` are left out of the weights."""

    def __init__(
        self,
        graph: Graph,
        labels: Labels,
        settings: CriterionSettings,
        beams: Beams,
        lattice_beam: float,
        min_weight: float,
    ) -> None:
        if settings.criterion not in CRITERIA or settings.n_best or settings.drop_frames:
            raise DtkError(f"a search allows {' or '.join(CRITERIA)}, with no --n-best or --drop-frames")
        self.labels, self.settings, self._min_weight = labels, settings, min_weight
        self._graph, self._beams, self._lattice_beam = SearchGraph(graph, labels.pdfs), beams, lattice_beam
        beam = beams.beam + _SPARE_BEAM
        self._aligner = Aligner(labels.transitions, Forcing(beam, 10 * beam, settings.acoustic_scale))

    def weigh(self, scores: Scores, reference: Reference) -> tuple[dict[str, Weights], dict[str, float]]:
        """One utterance's weights for each side of the statistics, and its totals."""
        settings, labels, scale = self.settings, self.labels, self.settings.acoustic_scale
        alignment, _, transcript = reference
        assert transcript is not None
        right = self._aligner.lattice(transcript, scores, self._lattice_beam)
        rivals = search(self._graph, scores, self._beams, scale, self._lattice_beam, allow_partial=True)
        numerator = forward_backward(right, right.costs(scale, settings.lm_scale))
        ml, rival_costs = Weights.from_arcs(right, numerator.arcs), rivals.costs(scale, settings.lm_scale)
        errors = arc_sums(
            rivals, labels.phones[rivals.transitions] != labels.phones[alignment][rivals.frames]
        )

        def mmi(boost: float = 0.0) -> Outcome:
            denominator = forward_backward(rivals, rival_costs - boost * errors)
            both = Weights.joined([ml, Weights.from_arcs(rivals, -denominator.arcs)])
            both = both.selected(abs(both.value) >= self._min_weight)
            weights = replace(both, transition=labels.stand_ins[both.transition])
            return Outcome(numerator.log_total - denominator.log_total, weights)

        outcome = mmi(settings.boost if settings.criterion == "bmmi" else 0.0)
        totals = {"objective": outcome.objective, "scaled_frames": scale * scores.num_frames}
        return sides_of(outcome, ml, mmi, labels, settings), totals
