"""Growing mixtures by splitting their heaviest components."""

import heapq

import numpy as np

from dtk.core.arrays import Array, offsets_of
from dtk.families.mixtures import Mixtures


def target_sizes(sizes: Array, occupancy: Array, total: int, power: float, min_count: float) -> Array:
    """Hand out components one by one, each to the pdf with the most occupancy^power per component."""
    merits, limits = (occupancy.clip(0) ** power).tolist(), (occupancy / max(min_count, 1)).tolist()
    grown = sizes.tolist()
    queue = [(-merits[pdf] / size, pdf) for pdf, size in enumerate(grown) if size + 1 <= limits[pdf]]
    heapq.heapify(queue)
    for _ in range(total - sum(grown)):
        if not queue:
            break
        _, pdf = heapq.heappop(queue)
        grown[pdf] += 1
        if grown[pdf] + 1 <= limits[pdf]:
            heapq.heappush(queue, (-merits[pdf] / grown[pdf], pdf))
    return np.array(grown)


def mixed_up(mixtures: Mixtures, sizes: Array, perturb_factor: float) -> Mixtures:
    """Split until each pdf has its size. The directions are pseudo-random, and the same on every run."""
    family, parameters, weights, owners = (
        mixtures.family,
        mixtures.parameters,
        mixtures.weights,
        mixtures.owners,
    )
    rng = np.random.default_rng(mixtures.num_components)
    while len(parents := _next_to_split(weights, owners, sizes)):
        signs = 2.0 * rng.integers(2, size=(len(parents), family.size)) - 1
        left, right = family.split(parameters[parents], perturb_factor * signs)
        parameters = np.concatenate((parameters, right))
        parameters[parents] = left
        weights = np.concatenate((weights, weights[parents] / 2))
        weights[parents] /= 2
        owners = np.concatenate((owners, owners[parents]))
    order = np.argsort(owners, kind="stable")
    return Mixtures(family, parameters[order], weights[order], offsets_of(np.bincount(owners)))


def _next_to_split(weights: Array, owners: Array, sizes: Array) -> Array:
    """The heaviest components of each pdf that needs more, down to the half of its very heaviest."""
    order = np.lexsort((-weights, owners))
    pdfs, present = owners[order], np.bincount(owners)
    first = offsets_of(present)[pdfs]
    wanted = np.arange(len(order)) - first < (sizes - present)[pdfs]
    return order[wanted & (weights[order] > weights[order[first]] / 2)]
