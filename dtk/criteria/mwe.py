"""Minimum word error: the expected word accuracy, by segment."""

from dtk.criteria.contest import Contest
from dtk.criteria.outcome import Outcome
from dtk.criteria.segments import Segments, segment_accuracy
from dtk.lattice.boundaries import split_words


def mwe(contest: Contest) -> Outcome:
    labels = contest.labels
    words = split_words(contest.lattice, labels.transitions, labels.lang)
    start, end, spoken = Segments.of_arcs(words, labels.speech_phones)
    hypotheses = Segments(start, end, labels.word_classes(words.word))
    accuracy = segment_accuracy(hypotheses, labels.word_segments(contest.alignment))
    if contest.added:
        accuracy[(words.word == 0) & (spoken != 0)] = 1  # Only the added reference has speech without words.
    return contest.expected_accuracy(words, accuracy)
