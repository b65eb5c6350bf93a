"""Adding a language model's costs to a lattice."""

import math
from bisect import bisect_left
from functools import lru_cache

import numpy as np

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.graph import Graph
from dtk.core.lattice import Lattice
from dtk.lattice.layout import assembled, first_arcs
from dtk.lattice.prune import trim

MAX_ARCS = 2_000_000
_MAX_BACKOFFS = 100
_END = -1
# The states that some words can lead to, each with its cost above the best's.
History = tuple[tuple[int, float], ...]


class WordScorer:
    """Gives a word sequence the cost of its best path through G, by determinizing G as far as it is used."""

    def __init__(self, grammar: Graph) -> None:
        order = np.lexsort((grammar.olabel, grammar.source))
        self._words, self._dest = grammar.olabel[order].data, grammar.dest[order].data
        self._costs, self._offsets, self._final = (
            grammar.cost[order].data,
            grammar.offsets.data,
            grammar.final.data,
        )
        self.start: History = ((grammar.start, 0.0),) if grammar.start >= 0 else ()
        self.step = lru_cache(2**18)(self._step)
        self._backed_off = lru_cache(2**16)(self._back_off)

    def _step(self, history: History, word: int) -> tuple[History, float]:
        """The next history and the word's cost, which is inf if G does not allow it."""
        states = self._backed_off(history)
        if word == _END:
            return (), min((cost + self._final[state] for state, cost in states.items()), default=math.inf)
        reached = self._follow(states, word)
        least = min(reached.values(), default=math.inf)
        return tuple(sorted([(state, round(cost - least, 4)) for state, cost in reached.items()])), least

    def _back_off(self, history: History) -> dict[int, float]:
        states, latest = dict(history), dict(history)
        for _ in range(_MAX_BACKOFFS):
            reached = self._follow(latest, 0).items()
            if not (latest := {state: cost for state, cost in reached if cost < states.get(state, math.inf)}):
                return states
            states |= latest
        raise DtkError(f"the language model has over {_MAX_BACKOFFS} wordless arcs in a row")

    def _follow(self, states: dict[int, float], word: int) -> dict[int, float]:
        reached: dict[int, float] = {}
        for state, cost in states.items():
            end = self._offsets[state + 1]
            arc = bisect_left(self._words, word, self._offsets[state], end)
            while arc < end and self._words[arc] == word:
                if cost + self._costs[arc] < reached.get(self._dest[arc], math.inf):
                    reached[self._dest[arc]] = cost + self._costs[arc]
                arc += 1
        return reached


def lm_rescore(lattice: Lattice, scorer: WordScorer, scale: float) -> Lattice:
    """Add `scale` times G's cost to each path's graph cost, and drop the paths that G does not allow."""
    first, words, dests = first_arcs(lattice).tolist(), lattice.word.tolist(), lattice.dest.tolist()
    end, step = lattice.num_nodes - 1, scorer.step
    # Each node is copied for each of its histories.
    copies: list[dict[History, int]] = [{scorer.start: 0}, *({} for _ in range(end - 1)), {(): 0}]
    arcs, sources, targets, costs = [], [], [], []
    for node in range(end):
        for history, copy in copies[node].items():
            for arc in range(first[node], first[node + 1]):
                after, cost = step(history, words[arc]) if words[arc] else (history, 0.0)
                if dests[arc] == end:
                    after, final_cost = step(after, _END)
                    cost += final_cost
                if cost < math.inf:
                    known = copies[dests[arc]]
                    arcs.append(arc)
                    sources.append(copy)
                    targets.append(known.setdefault(after, len(known)))
                    costs.append(cost)
            if len(arcs) > MAX_ARCS:
                raise UnusableUtterance(f"rescoring needs over {MAX_ARCS} arcs: prune the lattice")
    counts, old = np.array([len(known) for known in copies]), np.array(arcs, int)
    base = np.cumsum(counts) - counts
    ends = (
        base[lattice.source[old]] + np.array(sources, int),
        base[lattice.dest[old]] + np.array(targets, int),
    )
    labels = lattice.word[old], lattice.graph_cost[old] + scale * np.array(costs), lattice.acoustic_cost[old]
    times = np.repeat(lattice.times, counts)
    rescored = trim(assembled(times, *ends, *labels, lattice.offsets[old], lattice.transitions))
    if not rescored.num_arcs:
        raise UnusableUtterance("the language model allows none of its paths")
    return rescored
