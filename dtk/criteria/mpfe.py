"""Minimum phone frame error: the expected number of frames with the right phone."""

from dtk.criteria.contest import Contest
from dtk.criteria.outcome import Outcome


def mpfe(contest: Contest) -> Outcome:
    return contest.expected_accuracy(contest.lattice, contest.matching_frames(contest.labels.phones))
