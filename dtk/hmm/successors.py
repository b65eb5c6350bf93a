"""Which pdfs may follow each transition, whatever the words."""

import numpy as np

from dtk.core.arrays import Array
from dtk.hmm.topology import entry_probabilities
from dtk.hmm.transitions import Transitions


class Successors:
    """Transition id i leads to the group `targets[i]`, whose pdfs have weights in the sparse `members`.

    A self-loop leads to its own pdf; an arc within a phone to the next state's pdfs in all contexts; and an
    arc that leaves a phone, like id 0, which starts an utterance, to the first state of any phone.
    """

    def __init__(self, transitions: Transitions, num_pdfs: int) -> None:
        from scipy.sparse import csr_array

        phones, states, pdfs = transitions.triples.T
        width, entry = int(transitions.next_states.max(initial=states.max())) + 1, num_pdfs
        numbers = np.unique(phones)

        def group(phones: Array, states: Array) -> Array:
            return entry + 1 + np.searchsorted(numbers, phones) * width + states

        onward = np.where(transitions.is_final, entry, group(transitions.phones, transitions.next_states))
        self.targets = np.where(transitions.is_self_loop, transitions.pdfs, onward)
        self.targets[0] = entry
        self.entry_weights = np.zeros(num_pdfs)
        np.maximum.at(self.entry_weights, pdfs, _entry_weights(transitions))
        own, firsts = np.arange(num_pdfs), np.flatnonzero(self.entry_weights)
        within = np.unique(np.column_stack((group(phones, states), pdfs)), axis=0).T
        places = np.hstack(([own, own], [np.full(len(firsts), entry), firsts], within))
        weights = np.where(places[0] == entry, self.entry_weights[places[1]], 1)
        self.members = csr_array((weights, tuple(places)), (entry + 1 + len(numbers) * width, num_pdfs))


def _entry_weights(transitions: Transitions) -> list[float]:
    """For each row, the probability that its phone starts in its state."""
    starts = {phone: entry_probabilities(hmm) for phone, hmm in transitions.topology.hmms.items()}
    return [starts[phone].get(state, 0.0) for phone, state, _ in transitions.triples.tolist()]
