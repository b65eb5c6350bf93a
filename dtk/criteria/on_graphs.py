"""Applies a criterion without lattices: the denominator is every path of a phone n-gram graph."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.core.scores import Scores
from dtk.core.weights import Weights
from dtk.criteria.intersection import alignment_graph, intersect
from dtk.criteria.labels import Labels
from dtk.criteria.outcome import MISSING_MARGIN, Outcome, Reference
from dtk.criteria.settings import CriterionSettings
from dtk.criteria.sides import sides_of
from dtk.hmm.forced import Aligner, Forcing
from dtk.infer.lattice_free import GraphPosteriors, LaneGraph, graph_posteriors

CRITERIA = ("mmi", "bmmi", "smbr", "mpfe")
# A numerator's beam and lattice beam. What they leave out is below single precision, or the sampling's noise.
_EXACT_BEAMS, _SAMPLING_BEAMS = (40.0, 16.0), (15.0, 7.0)


class Supervised(NamedTuple):
    """An utterance with its numerator."""

    scores: Scores
    alignment: Array
    log_total: float
    posteriors: Weights
    added: bool  # the denominator graph lacks the numerator's paths


class GraphCriterion:
    """The denominator's weights below `min_weight` are sampled."""

    def __init__(self, graph: Graph, labels: Labels, settings: CriterionSettings, min_weight: float) -> None:
        if settings.criterion not in CRITERIA:
            raise DtkError(f"{settings.criterion} needs lattices; without them, use {', '.join(CRITERIA)}")
        if settings.n_best or settings.drop_frames:
            raise DtkError("--n-best and --drop-frames need lattices")
        self.labels, self.settings, self._min_weight = labels, settings, min_weight
        final = np.where(np.isfinite(graph.final), graph.final, 0) * settings.lm_scale
        final[~np.isfinite(graph.final)] = np.inf
        graph = replace(graph, cost=settings.lm_scale * graph.cost, final=final)
        self._graph = LaneGraph(graph, labels.pdfs)
        self._highest_cost = float(graph.cost.max())
        beam, self._lattice_beam = _SAMPLING_BEAMS if min_weight else _EXACT_BEAMS
        self._aligner = Aligner(labels.transitions, Forcing(beam, 10 * beam, settings.acoustic_scale, 0, 0))

    def supervised(self, scores: Scores, reference: Reference) -> Supervised:
        """The numerator is the denominator's paths that the transcript allows, at the same costs."""
        alignment = reference.alignment
        transcript = reference.graph or alignment_graph(alignment)
        allowed = intersect(transcript, self.labels.pdfs, self._graph)
        cost = 0.0
        if added := not np.isfinite(allowed.final).any():
            allowed = transcript
            cost = MISSING_MARGIN + self._highest_cost * self.labels.transitions.is_final[alignment].sum()
        log_total, posteriors = self._aligner.posteriors(allowed, scores, self._lattice_beam)
        return Supervised(scores, alignment, log_total - cost, posteriors, added)

    def weigh(self, batch: Sequence[Supervised]) -> list[tuple[dict[str, Weights], dict[str, float]]]:
        """Each utterance's weights for each side of the statistics, and its totals."""
        outcomes = cache(lambda criterion: self._outcomes(batch, criterion))

        def outcome_of(criterion: str, index: int) -> Outcome:
            return outcomes(criterion)[index]

        results = []
        for index, each in enumerate(batch):
            outcome, ml = outcome_of(self.settings.criterion, index), each.posteriors
            sides = sides_of(outcome, ml, partial(outcome_of, "mmi", index), self.labels, self.settings)
            scaled_frames = self.settings.acoustic_scale * each.scores.num_frames
            totals = {"scaled_frames": scaled_frames, "missing_references": each.added}
            results.append((sides, totals | {"objective": outcome.objective}))
        return results

    def _outcomes(self, batch: Sequence[Supervised], criterion: str) -> list[Outcome]:
        labels, risk = self.labels, criterion in ("smbr", "mpfe")
        classes = np.arange(len(labels.pdf_phones)) if criterion == "smbr" else labels.pdf_phones
        boost = self.settings.boost if criterion == "bmmi" else 0.0
        found = graph_posteriors(
            self._graph,
            [each.scores for each in batch],
            self.settings.acoustic_scale,
            references=[classes[labels.pdfs[each.alignment]] for each in batch],
            classes=classes,
            boost=boost,
            risk=risk,
            min_weight=self._min_weight,
        )
        if risk:
            return [Outcome(sums.expected_accuracy, sums.weights) for sums in found]
        return [self._log_posterior(each, sums, boost) for each, sums in zip(batch, found)]

    def _log_posterior(self, utterance: Supervised, sums: GraphPosteriors, boost: float) -> Outcome:
        # The pass lowers correct frames; raising all frames again leaves the wrong ones boosted.
        log_graph = sums.log_total + boost * utterance.scores.num_frames
        log_total = np.logaddexp(log_graph, utterance.log_total) if utterance.added else log_graph
        # An added numerator has its own share of the denominator, which cancels.
        share = np.exp(log_graph - log_total)
        weights = Weights.joined([utterance.posteriors.scaled(share), sums.weights.scaled(-share)])
        objective = min(utterance.log_total - log_total, 0.0) if np.isfinite(log_total) else np.nan
        return Outcome(objective, replace(weights, transition=self.labels.stand_ins[weights.transition]))
