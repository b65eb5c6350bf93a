"""Posteriors of transition ids, frame by frame."""

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import UnusableUtterance
from dtk.core.lattice import Lattice
from dtk.core.weights import Weights
from dtk.infer.forward_backward import forward_backward

_NEGLIGIBLE = 1e-4  # the posterior of a lattice arc


def lattice_weights(lattice: Lattice, acoustic_scale: float) -> Weights:
    posteriors = forward_backward(lattice, lattice.costs(acoustic_scale))
    if not np.isfinite(posteriors.log_total):
        raise UnusableUtterance("its lattice has no path")
    weights = Weights.from_arcs(lattice, posteriors.arcs)
    return weights.selected(weights.value > _NEGLIGIBLE)


def frame_posteriors(lattice: Lattice, costs: Array) -> Weights:
    """One entry for each transition id that a frame can have, sorted by frame and id."""
    weights = Weights.from_arcs(lattice, forward_backward(lattice, costs).arcs)
    keys = (weights.frame.astype(np.int64) << 32) + weights.transition
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    sums = np.add.reduceat(weights.value[order], firsts)
    return Weights(weights.frame[order[firsts]], weights.transition[order[firsts]], sums).selected(sums > 0)
