"""The first and second moments of the counts, over the paths of one class's HMM.

grad ln p = E[grad L] and Hess ln p = E[Hess L] + Cov[grad L], where L is a path's log probability.
"""

from dataclasses import replace

import numpy as np

from dtk.core.arrays import Array, offsets_of, spans
from dtk.core.scores import Scores
from dtk.core.weights import Weights
from dtk.hmm.trellis import ClassHmms, Trellis
from dtk.infer.accumulate import component_weights
from dtk.kernels.occupancies import Occupancies, entry_projections, unflattened


class ClassPosteriors:
    """Some of the sequences in `scores`, under one class. Posteriors below `least` are dropped."""

    def __init__(
        self, hmms: ClassHmms, scores: Scores, lengths: Array, label: int, chosen: Array, least: float = 0.0
    ) -> None:
        self._all_frames, self._least = scores.frames, least
        self._origins = spans(offsets_of(lengths)[chosen], lengths[chosen])
        self.scores = replace(scores, frames=scores.frames[self._origins], base=scores.base[self._origins])
        self.sequence_of_frame = np.repeat(np.arange(len(chosen)), lengths[chosen])
        self._labels = np.full(len(chosen), label)
        self._trellis = Trellis(hmms, self.scores, lengths[chosen], only=label)
        self.log_likelihoods, self.weights = self._trellis.posteriors(self._labels)
        self.components = component_weights(self.scores, _above(self.weights, least))

    def expectations(self) -> Occupancies:
        """E[counts] of each sequence."""
        return self._by_sequence(self.weights, *self.components)

    def covariances(self, direction: Array) -> Occupancies:
        """Cov[counts, counts . direction] of each sequence."""
        scores, (frame, component, value) = self.scores, self.components
        rows, of_transitions = unflattened(direction, *scores.rows.shape)
        gains = entry_projections(scores.frames, rows, frame, component)

        # Given its state, a frame's component is independent of the rest of the path.
        pdfs = np.repeat(np.arange(scores.num_pdfs), np.diff(scores.offsets))[component]
        used = np.unique(scores.pdfs[self.weights.transition])
        width, cells = len(used) + 1, np.full(scores.num_pdfs, len(used))
        cells[used] = np.arange(len(used))
        states, size = frame * width + cells[pdfs], scores.num_frames * width
        masses = np.maximum(np.bincount(states, value, size), 1e-300)
        mean_gains = np.bincount(states, value * gains, size) / masses

        def gain(frames: Array, ids: Array) -> Array:
            return mean_gains[frames * width + cells[scores.pdfs[ids]]] + of_transitions[ids]

        weights = self._trellis.covariances(self._labels, gain)
        shifts = np.bincount(
            weights.frame * width + cells[scores.pdfs[weights.transition]], weights.value, size
        )
        return self._by_sequence(
            weights, frame, component, value * (gains + (shifts / masses - mean_gains)[states])
        )

    def _by_sequence(self, weights: Weights, frame: Array, component: Array, value: Array) -> Occupancies:
        from scipy.sparse import csr_array

        count, kept = len(self._labels), np.flatnonzero(np.abs(value) > self._least)
        # Short keys sort fast.
        owners = self.sequence_of_frame[frame[kept]].astype(np.min_scalar_type(count))
        kept = kept[np.argsort(owners, kind="stable")]
        places = self.sequence_of_frame[weights.frame], weights.transition
        return Occupancies(
            self._all_frames,
            len(self.scores.rows),
            offsets_of(np.bincount(owners, minlength=count)),
            self._origins[frame[kept]],
            component[kept],
            value[kept],
            csr_array((weights.value, places), (count, len(self.scores.pdfs))),
        )


def _above(weights: Weights, least: float) -> Weights:
    return weights.selected(weights.value > least / 2)
