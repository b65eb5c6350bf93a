"""Minimum phone error: the expected phone accuracy, by segment, as Povey defines it."""

from dtk.criteria.contest import Contest
from dtk.criteria.outcome import Outcome
from dtk.criteria.segments import Segments, segment_accuracy
from dtk.lattice.boundaries import split_phones


def mpe(contest: Contest) -> Outcome:
    labels = contest.labels
    phones = split_phones(contest.lattice, labels.transitions)
    hypotheses = Segments.of_arcs(phones, labels.speech_phones)
    accuracy = segment_accuracy(hypotheses, labels.phone_segments(contest.alignment))
    return contest.expected_accuracy(phones, accuracy)
