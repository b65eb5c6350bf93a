"""Gaussian statistics for each HMM state of each phone in each context."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array
from dtk.core.grouping import group_sums
from dtk.hmm.alignment import phone_segments, phone_windows
from dtk.hmm.transitions import Transitions

LEFT, PHONE, RIGHT = 0, 1, 2  # With PDF_CLASS, which is last, an event's columns are the tree's keys.
NO_CONTEXT = -1  # the neighbours of a context-independent phone; 0 is the edge of the utterance


@dataclass(frozen=True, eq=False)
class ContextStats:
    events: Array  # int32 (events, 4), distinct and sorted
    sums: Array  # float64 (events, 2 dim + 1): the sums of x, the sums of x squared, then the count

    @classmethod
    def of(cls, events: Array, feats: Array) -> "ContextStats":
        """From an event for each frame."""
        values = feats.astype(np.float64)
        return cls.pooled(events, values, np.square(values), np.ones((len(values), 1)))

    @classmethod
    def pooled(cls, events: Array, *columns: Array) -> "ContextStats":
        """From events that may repeat, and their sums in one or more blocks of columns."""
        codes = np.ravel_multi_index(tuple(events.T + 1), events.max(axis=0) + 2)
        _, firsts, groups = np.unique(codes, return_index=True, return_inverse=True)
        rows = np.arange(len(codes))
        sums = [group_sums(block, rows, groups, np.ones(len(rows)), len(firsts)) for block in columns]
        return cls(events[firsts], np.hstack(sums))

    @classmethod
    def joined(cls, parts: Sequence["ContextStats"]) -> "ContextStats":
        return cls.pooled(
            np.vstack([part.events for part in parts]), np.vstack([part.sums for part in parts])
        )


def frame_events(transitions: Transitions, alignment: Array, context_free: Array) -> Array:
    """Each frame's event. `context_free` marks, by transition id, the phones that ignore their neighbours."""
    phones, starts, lengths = phone_segments(transitions, alignment)
    windows = phone_windows(phones, 3, PHONE)
    alone = context_free[alignment[starts]]
    windows[alone, LEFT] = windows[alone, RIGHT] = NO_CONTEXT
    return np.column_stack((windows.repeat(lengths, axis=0), transitions.pdf_classes[alignment]))
