"""Marginalised count kernels: how often each hidden event is expected to occur in a sequence."""

import numpy as np

from dtk.core.arrays import Array, offsets_of
from dtk.families.multinomial import Multinomial
from dtk.kernels.posteriors import ClassPosteriors
from dtk.kernels.tangent import Tangent


class CountSpace:
    """An event is a mixture component of one class; in a discrete HMM, a component showing a symbol.

    Order 2 adds each ordered pair of events, counted over adjacent frames.
    """

    def __init__(self, tangent: Tangent, order: int) -> None:
        self._order, self._transitions = order, tangent.model.transitions
        mixtures, own = tangent.model.mixtures, tangent.parameters[tangent.of_kinds("w")]
        self._components, self._discrete = own["owner"], isinstance(mixtures.family, Multinomial)
        self._pdfs, self._states = np.unique(own["pdf"], return_inverse=True)
        self._width = mixtures.family.size if self._discrete else 1
        events = len(own) * self._width
        self.size = events + (order - 1) * events**2

    def of(self, posteriors: ClassPosteriors) -> list[Array]:
        frames, (frame, component, value) = posteriors.scores.frames, posteriors.components
        shares = np.zeros((len(frames), len(self._components)))
        shares[frame, np.searchsorted(self._components, component)] = value
        shown = frames[:, :-1] if self._discrete else frames[:, -1:]
        offsets = offsets_of(np.bincount(posteriors.sequence_of_frame)).tolist()
        sequences = list(map(slice, offsets, offsets[1:]))
        singles = np.array([(shares[run].T @ shown[run]).ravel() for run in sequences])
        if self._order == 1:
            return [singles]
        moves, states = self._moves(posteriors), self._states
        shares /= np.maximum(shares @ (states[:, None] == states), 1e-300)  # now given the state
        event_states = np.repeat(states, self._width)
        pairs = np.zeros((len(sequences), len(event_states), len(event_states)))
        for counts, run in zip(pairs, sequences):
            events = (shares[run, :, None] * shown[run, None]).reshape(-1, len(event_states))
            for state in range(len(self._pdfs)):
                own = event_states == state
                counts[own] = events[:-1, own].T @ (moves[run][:-1, state, event_states] * events[1:])
        return [singles, pairs.reshape(len(pairs), -1)]

    def _moves(self, posteriors: ClassPosteriors) -> Array:
        """P(state now, state next), as (frames, states, states)."""
        transitions = self._transitions
        weights = posteriors.weights.selected(~transitions.is_final[posteriors.weights.transition])
        ids, pdf_of_state = weights.transition, np.zeros(transitions.next_states.max() + 1, int)
        own = np.isin(transitions.phones, transitions.phones[ids[:1]])
        pdf_of_state[transitions.hmm_states[own]] = transitions.pdfs[own]
        now, following = np.searchsorted(
            self._pdfs, (transitions.pdfs[ids], pdf_of_state[transitions.next_states[ids]])
        )
        moves = np.zeros((posteriors.scores.num_frames, len(self._pdfs), len(self._pdfs)))
        np.add.at(moves, (weights.frame, now, following), weights.value)
        return moves
