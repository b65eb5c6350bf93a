"""Boosted MMI: competitors count for more, the more frames they give to the wrong phone."""

from dtk.criteria.contest import Contest
from dtk.criteria.mmi import mmi
from dtk.criteria.outcome import Outcome


def bmmi(contest: Contest) -> Outcome:
    errors = contest.lattice.lengths - contest.matching_frames(contest.labels.phones)
    return mmi(contest, contest.settings.boost * errors)
