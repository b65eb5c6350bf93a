"""Removing a lattice's dead ends and unlikely arcs."""

import numpy as np

from dtk.core.arrays import Array
from dtk.core.lattice import Lattice
from dtk.infer.forward_backward import best_costs
from dtk.lattice.layout import with_arcs
from dtk.lattice.paths import best_path

ROUNDING = 1e-6  # The same costs, summed in another order, differ by less.


def prune(lattice: Lattice, costs: Array, beam: float) -> Lattice:
    """Keep the arcs that lie on a path within `beam` of the best."""
    through = _best_through(lattice, costs)
    return trim(lattice, through <= through.min(initial=np.inf) + beam + ROUNDING)


def keep_best_arcs(lattice: Lattice, costs: Array, count: int) -> Lattice:
    """Keep at most `count` arcs, from the best paths; but the very best path is kept whole."""
    allowed = np.zeros(lattice.num_arcs, bool)
    allowed[best_path(lattice, costs)] = True
    through = np.where(allowed, -np.inf, _best_through(lattice, costs))
    allowed[np.argsort(through, kind="stable")[:count]] = True
    return trim(lattice, allowed)


def trim(lattice: Lattice, allowed: Array | None = None) -> Lattice:
    """Keep the arcs that lie on a complete path, of `allowed` arcs if they are given."""
    costs = np.zeros(lattice.num_arcs) if allowed is None else np.where(allowed, 0, np.inf)
    arcs = np.flatnonzero(_best_through(lattice, costs) == 0)
    return lattice if len(arcs) == lattice.num_arcs else with_arcs(lattice, arcs)


def _best_through(lattice: Lattice, costs: Array) -> Array:
    to_node, from_node = best_costs(lattice, costs)
    return to_node[lattice.source] + costs + from_node[lattice.dest]
