"""State-level minimum Bayes risk: the expected number of frames with the right pdf."""

from dtk.criteria.contest import Contest
from dtk.criteria.outcome import Outcome


def smbr(contest: Contest) -> Outcome:
    return contest.expected_accuracy(contest.lattice, contest.matching_frames(contest.labels.pdfs))
