"""Pronunciation and word-dependent silence probabilities (Chen, Xu, Wu, Povey and Khudanpur, 2015)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.graph.dictionary import Odds
from dtk.graph.lexicon import Lexicon, Pronunciation

EDGE: Pronunciation = (0, ())  # An utterance's start and its end.
Gap = tuple[Pronunciation, bool, Pronunciation]  # Two neighbours, and whether a pause came between them.
_SMOOTHING = 2.0


class GapFinder:
    """Tells which pronunciations and pauses a sequence of phones took."""

    def __init__(self, pronunciations: Iterable[Pronunciation], optional_silence: int) -> None:
        self._silence = optional_silence
        self.choices: dict[int, list[Pronunciation]] = {}
        for pronunciation in pronunciations:
            self.choices.setdefault(pronunciation[0], []).append(pronunciation)

    def gaps(self, words: Sequence[int], phones: Sequence[int]) -> list[Gap]:
        phones = tuple(phones)
        # After each word: the numbers of phones that may have been used, each with how.
        steps: list[dict[int, tuple[int, bool, Pronunciation]]] = [{0: (0, False, EDGE)}]
        for choices in [*(self.choices.get(word, []) for word in words), [EDGE]]:
            reached = {}
            for used in steps[-1]:
                for paused in (False, True)[: 1 + (phones[used : used + 1] == (self._silence,))]:
                    for choice in choices:
                        end = used + paused + len(choice[1])
                        if phones[used + paused : end] == choice[1]:
                            reached[end] = used, paused, choice
            steps.append(reached)
        if (used := len(phones)) not in steps[-1]:
            raise UnusableUtterance("the alignment's phones are not a pronunciation of the transcript")
        path = []
        for step in reversed(steps):
            used, paused, choice = step[used]
            path.append((paused, choice))
        path.reverse()
        return [(before, paused, after) for (_, before), (paused, after) in pairwise(path)]


def estimate_lexicon(
    choices: Iterable[list[Pronunciation]], gaps: Counter[Gap], silence: bool = True
) -> Lexicon:
    """`choices` has each word's pronunciations. Without `silence`, all words share one pause probability."""
    if not gaps:
        raise DtkError("there are no alignments to count pronunciations in")
    uses: Counter[Pronunciation] = Counter()
    pauses_after: Counter[Pronunciation] = Counter()
    pauses_before: Counter[Pronunciation] = Counter()
    for (before, paused, after), count in gaps.items():
        uses[before] += count
        pauses_after[before] += paused * count
        pauses_before[after] += paused * count
    overall = min(pauses_after.total() / uses.total(), 0.99)

    def silence_after(said: Pronunciation) -> float:
        return (pauses_after[said] + _SMOOTHING * overall) / (uses[said] + _SMOOTHING)

    expected_pauses: dict[Pronunciation, float] = defaultdict(float)
    for (before, _, after), count in gaps.items():
        expected_pauses[after] += count * silence_after(before)

    def odds(said: Pronunciation, probability: float) -> Odds:
        if not silence:
            return Odds(probability)
        seen, expected = pauses_before[said], expected_pauses[said]
        after_silence = (seen + _SMOOTHING) / (expected + _SMOOTHING)
        after_speech = (uses[said] - seen + _SMOOTHING) / (uses[said] - expected + _SMOOTHING)
        return Odds(probability, silence_after(said), after_silence, after_speech)

    # A word's commonest pronunciation gets 1, so that having many costs a word nothing.
    estimates = {
        said: odds(said, (uses[said] + 1) / (max(uses[rival] for rival in rivals) + 1))
        for rivals in choices
        for said in rivals
    }
    return Lexicon(estimates, overall, odds(EDGE, 1.0))
