"""System combination."""

from collections.abc import Sequence

import numpy as np

from dtk.core.errors import UnusableUtterance
from dtk.core.lattice import Lattice
from dtk.infer.forward_backward import forward_backward
from dtk.lattice.layout import assembled
from dtk.lattice.paths import NO_PATH


def combine(lattices: Sequence[Lattice], weights: Sequence[float], acoustic_scale: float) -> Lattice:
    """The union in which, at this acoustic scale, each lattice's paths share its positive weight."""
    totals = [forward_backward(each, each.costs(acoustic_scale)).log_total for each in lattices]
    if not np.isfinite(totals).all():
        raise UnusableUtterance(NO_PATH)
    if len(durations := sorted({each.num_frames for each in lattices})) > 1:
        raise UnusableUtterance(f"its lattices have from {durations[0]} to {durations[-1]} frames")
    times = np.concatenate([[0], *(each.times[1:-1] for each in lattices), durations])
    parts, nodes, frames = [], 0, 0
    for each, weight, total in zip(lattices, weights, totals):
        number = np.concatenate([[0], nodes + np.arange(1, each.num_nodes - 1), [len(times) - 1]])
        graph_cost = each.graph_cost + (each.source == 0) * (total - np.log(weight / sum(weights)))
        ends, starts = (number[each.source], number[each.dest]), each.offsets[:-1] + frames
        parts.append((*ends, each.word, graph_cost, each.acoustic_cost, starts, each.transitions))
        nodes, frames = nodes + each.num_nodes - 2, frames + len(each.transitions)
    return assembled(times, *map(np.concatenate, zip(*parts)))
