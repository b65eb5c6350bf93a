"""Povey's approximation to edit distance, which scores each phone or word by its overlap in time."""

from typing import NamedTuple

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.core.jit import kernel
from dtk.core.lattice import Lattice


class Segments(NamedTuple):
    start: Array
    end: Array
    label: Array  # 0 for silence

    @classmethod
    def of_arcs(cls, lattice: Lattice, labels: Array) -> "Segments":
        """Each arc with the label of its first transition id, or 0 if it has none."""
        start, end = lattice.times[lattice.source], lattice.times[lattice.dest]
        first_ids = lattice.transitions.take(lattice.offsets[:-1], mode="clip")
        return cls(start, end, labels[first_ids] * (end > start))


def segment_accuracy(hypotheses: Segments, reference: Segments) -> Array:
    """For each hypothesis, the best over the reference's segments of 2e - 1 if the labels agree, else e - 1.

    e is the share of the reference segment that the hypothesis covers. Hypothesised silence scores 0, and
    anything else over the reference's silence is an insertion. The reference's segments are in order.
    """
    first = np.searchsorted(reference.end, hypotheses.start, side="right")
    return _best_overlaps(*(packed(each, np.int32) for each in (*hypotheses, first, *reference)))


@kernel
def _best_overlaps(
    start: Array, end: Array, label: Array, first: Array, true_start: Array, true_end: Array, truth: Array
) -> Array:
    accuracy = np.zeros(len(label))
    for arc in range(len(label)):
        if label[arc] == 0:
            continue
        best = 0.0
        for segment in range(first[arc], len(truth)):
            if true_start[segment] >= end[arc]:
                break
            shared = min(end[arc], true_end[segment]) - max(start[arc], true_start[segment])
            if truth[segment] != 0 and shared > 0:
                share = shared / (true_end[segment] - true_start[segment])
                best = max(best, 2 * share if truth[segment] == label[arc] else share)
        accuracy[arc] = best - 1
    return accuracy
