from collections import Counter

import pytest

from dtk.core.errors import UnusableUtterance
from dtk.graph.dictionary import Odds
from dtk.graph.pronunciation_counts import EDGE, GapFinder, estimate_lexicon

SHORT, LONG, OTHER, SILENT = (1, (2,)), (1, (2, 3)), (2, (3, 4)), (3, (9,))
FINDER = GapFinder([SHORT, LONG, OTHER, SILENT], optional_silence=9)


def test_pronunciations_and_pauses_are_told_apart_without_position_marks():
    assert FINDER.gaps([1, 2], [9, 2, 3, 4]) == [
        (EDGE, True, SHORT),
        (SHORT, False, OTHER),
        (OTHER, False, EDGE),
    ]
    assert FINDER.gaps([1, 3], [2, 3, 9]) == [
        (EDGE, False, LONG),
        (LONG, False, SILENT),
        (SILENT, False, EDGE),
    ]
    with pytest.raises(UnusableUtterance):
        FINDER.gaps([1, 2], [2, 4])


def test_estimates_worked_by_hand():
    gaps = Counter(3 * FINDER.gaps([1], [2, 9]) + FINDER.gaps([1], [2, 3]))
    lexicon = estimate_lexicon(FINDER.choices.values(), gaps)
    assert lexicon.silence_probability == 3 / 8
    assert lexicon.edges.silence_after == 0.75 / 6
    assert lexicon.pronunciations[SHORT] == Odds(1, 3.75 / 5, 2 / (2 + 3 / 8), 5 / (5 - 3 / 8))
    assert lexicon.pronunciations[LONG].probability == 0.5
    assert lexicon.pronunciations[OTHER] == Odds(1, 3 / 8, 1, 1)
    assert estimate_lexicon(FINDER.choices.values(), gaps, silence=False).pronunciations[LONG] == Odds(0.5)
