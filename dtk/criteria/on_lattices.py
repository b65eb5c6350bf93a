"""Applies a criterion to a word lattice: finds the reference in it, rescores it and weighs the frames."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import UnusableUtterance
from dtk.core.lattice import Lattice
from dtk.core.scores import Scores
from dtk.core.weights import Weights
from dtk.criteria.bmmi import bmmi
from dtk.criteria.contest import Contest, arc_sums
from dtk.criteria.labels import Labels
from dtk.criteria.levenshtein import exact_mpe, exact_mwe, n_best_list
from dtk.criteria.mce import mce
from dtk.criteria.mmi import mmi
from dtk.criteria.mpe import mpe
from dtk.criteria.mpfe import mpfe
from dtk.criteria.mwe import mwe
from dtk.criteria.outcome import MISSING_MARGIN, Outcome, Reference
from dtk.criteria.reference import first_arc_only, unfold_alignment, unfold_words
from dtk.criteria.rescoring import relative_acoustic_costs
from dtk.criteria.sentence import sentence
from dtk.criteria.settings import CriterionSettings
from dtk.criteria.sides import sides_of
from dtk.criteria.smbr import smbr
from dtk.infer.forward_backward import best_costs
from dtk.infer.scorer import check_transitions
from dtk.lattice.paths import NO_PATH

CRITERIA: dict[str, Callable[[Contest], Outcome]] = {
    each.__name__: each for each in (mmi, bmmi, mce, sentence, mwe, mpe, mpfe, smbr)
}
N_BEST_CRITERIA = CRITERIA | {"mwe": exact_mwe, "mpe": exact_mpe}
_ADDITIVE = mmi, bmmi, mpfe, smbr  # These give contests in series the sum of their objectives.


class LatticeCriterion:
    """`lattice_log_probs` are the transitions' in the model that made the lattices, if they have changed."""

    def __init__(
        self, labels: Labels, settings: CriterionSettings, lattice_log_probs: Array | None = None
    ) -> None:
        self.labels, self.settings = labels, settings
        self._criterion = (N_BEST_CRITERIA if settings.n_best else CRITERIA)[settings.criterion]
        self.is_additive = self._criterion in _ADDITIVE
        self._cost_changes = None
        if lattice_log_probs is not None and np.any(lattice_log_probs != labels.transitions.log_probs):
            self._cost_changes = lattice_log_probs - labels.transitions.log_probs

    def weigh(
        self, scores: Scores, reference: Reference, lattice: Lattice
    ) -> tuple[dict[str, Weights], dict[str, float]]:
        """One utterance's weights for each side of the statistics, and its totals."""
        return self.weigh_contest(scores, self.contest(reference, lattice, scores.num_frames))

    def weigh_contest(self, scores: Scores, stored: Contest) -> tuple[dict[str, Weights], dict[str, float]]:
        """If the criterion `is_additive`, the contest may be several in series."""
        ml, kept = Weights.from_alignment(stored.alignment), stored.kept_frames
        contest = replace(stored, lattice=self._rescored(stored.lattice, scores, kept))
        outcome = self._criterion(contest)
        return sides_of(outcome, ml, lambda: mmi(contest), self.labels, self.settings, kept), {
            "objective": outcome.objective,
            "lm_slope": outcome.lm_slope,
            "scaled_frames": self.settings.acoustic_scale * scores.num_frames,
            "missing_references": contest.added,
            "dropped_frames": 0 if kept is None else int(np.count_nonzero(~kept)),
        }

    def contest(self, reference: Reference, lattice: Lattice, num_frames: int) -> Contest:
        """Which paths compete, and which are right, depends on the stored lattice and not on the model."""
        settings, spelling, (alignment, words, _) = self.settings, self.labels.spelling, reference
        if not lattice.num_arcs:
            raise UnusableUtterance(NO_PATH)
        if lattice.num_frames != num_frames:
            raise UnusableUtterance(
                f"its lattice has {lattice.num_frames} frames, but its features {num_frames}"
            )
        check_transitions(self.labels.pdfs, lattice.transitions)
        if settings.n_best:
            costs = lattice.costs(settings.acoustic_scale, settings.lm_scale)
            lattice = n_best_list(lattice, costs, settings.n_best)
        unfolding = (
            unfold_alignment(lattice, alignment, spelling) if words is None else unfold_words(lattice, words)
        )
        if added := not unfolding.ends_right.any():
            lattice = _with_reference(lattice, alignment)
            unfolding = first_arc_only(lattice)
        kept = self._shared_frames(lattice, alignment) if added and settings.drop_frames else None
        return Contest(lattice, unfolding, added, kept, alignment, self.labels, settings)

    def _rescored(self, lattice: Lattice, scores: Scores, kept: Array | None) -> Lattice:
        """Changes in the transitions count as acoustic, so that one scale serves every parameter."""
        costs = relative_acoustic_costs(lattice, scores, kept)
        if self._cost_changes is not None:
            changes = self._cost_changes[lattice.transitions]
            costs += arc_sums(lattice, changes if kept is None else changes * kept[lattice.frames])
        return replace(lattice, acoustic_cost=costs)

    def _shared_frames(self, lattice: Lattice, alignment: Array) -> Array:
        """Whether some path beside the added reference has the reference's pdf, at each frame."""
        frames, pdfs = lattice.frames, self.labels.pdfs
        return np.bincount(frames, pdfs[lattice.transitions] == pdfs[alignment][frames]) > 1


def _with_reference(lattice: Lattice, alignment: Array) -> Lattice:
    """The lattice with a new first arc that spans it."""
    highest = -best_costs(lattice, -lattice.graph_cost)[0][-1]
    if not np.isfinite(highest):
        raise UnusableUtterance(NO_PATH)
    firsts = 0, lattice.num_nodes - 1, 0, highest + MISSING_MARGIN, 0.0
    columns = lattice.source, lattice.dest, lattice.word, lattice.graph_cost, lattice.acoustic_cost
    source, dest, word, graph, acoustic = (np.concatenate(([a], rest)) for a, rest in zip(firsts, columns))
    offsets = np.concatenate(([0], lattice.offsets + len(alignment)))
    transitions = np.concatenate((alignment, lattice.transitions))
    return Lattice(lattice.times, source, dest, word, graph, acoustic, offsets, transitions)
