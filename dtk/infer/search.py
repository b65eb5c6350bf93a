"""The one search: a beam search that returns every arc near the best path, in bounded memory."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.lattice import Lattice
from dtk.core.scores import Scores
from dtk.infer.scorer import blocks_of, vectors
from dtk.infer.search_graph import SearchGraph
from dtk.infer.token_passing import RING, ScoreCache, Tokens, advance
from dtk.infer.traceback import LINK, NODE, lattice_arrays, trace_back

log = logging.getLogger(__name__)
TOKEN_ROOM = 1 << 22  # when this many tokens are held, those that no path needs are dropped
MAX_LINKS = 1 << 22  # past this many arcs, the lattice beam is narrowed


@dataclass(frozen=True)
class Beams:
    beam: Annotated[float, "Drop tokens that cost this much more than the frame's best."] = 13.0
    max_active: Annotated[int, "Narrow the beam to keep at most this many tokens a frame."] = 7000
    min_active: Annotated[int, "Widen the beam to keep at least this many tokens a frame."] = 200

    def __post_init__(self) -> None:
        if self.beam <= 0 or self.max_active < 1 or self.min_active < 0:
            raise DtkError("--beam and --max-active must be positive, and --min-active not negative")


class NoPath(UnusableUtterance):
    """No token reached a final state."""


class _Memory(threading.local):
    """Large buffers that a thread keeps, because fresh pages cost more than a short utterance's search."""

    def __init__(self) -> None:
        self.ring = vectors(RING)
        self.nodes, self.links = np.empty(MAX_LINKS, NODE), np.empty(MAX_LINKS, LINK)
        self.state, self.cost = np.empty(0, np.uint32), np.empty(0, np.float32)

    def reserve(self, tokens: int, used: int = 0) -> None:
        if tokens > len(self.state):
            state, cost = np.empty(tokens, np.uint32), np.empty(tokens, np.float32)
            state[:used], cost[:used] = self.state[:used], self.cost[:used]
            self.state, self.cost = state, cost


_memory = _Memory()


def search(
    graph: SearchGraph,
    scores: Scores,
    beams: Beams,
    acoustic_scale: float,
    lattice_beam: float = 0.0,
    *,
    allow_partial: bool = False,
    warn: Callable[[str], None] = log.warning,
) -> Lattice:
    """The state-level lattice, whose arcs have one frame or none. A lattice beam of 0 gives one best path.

    Raises NoPath if no final state is reached, unless `allow_partial` lets any state end the path.
    """
    if graph.num_pdfs > scores.num_pdfs:
        raise DtkError(f"the graph uses {graph.num_pdfs} pdfs, but the model has {scores.num_pdfs}")
    if lattice_beam < 0:
        raise DtkError("--lattice-beam cannot be negative")
    return _Search(graph, scores, beams, acoustic_scale, lattice_beam, warn).run(allow_partial)


class _Search:
    def __init__(
        self,
        graph: SearchGraph,
        scores: Scores,
        beams: Beams,
        scale: float,
        lattice_beam: float,
        warn: Callable[[str], None],
    ) -> None:
        self.graph, self.scores, self.beams, self.scale, self.warn = graph, scores, beams, float(scale), warn
        self.lattice_beam = min(float(lattice_beam), 1e30)
        _memory.reserve(max(TOKEN_ROOM, 4 * graph.graph.num_states))
        steps, blocks = scores.num_frames + 1, blocks_of(scores.frames)
        serials, count = np.zeros((len(blocks), scores.num_pdfs), np.int32), np.array([RING], np.int32)
        self.cache = ScoreCache(blocks, scores.rows, scores.offsets, serials, _memory.ring, count)
        by_step = np.zeros(steps + 1, np.int64), np.empty(steps, np.float32), np.empty(steps, np.float32)
        self.tokens = Tokens(_memory.state, _memory.cost, *by_step)

    def run(self, allow_partial: bool) -> Lattice:
        graph, last = self.graph.graph, self.scores.num_frames
        self._forward()
        ends = slice(*self.tokens.starts[last:])
        costs, final = self.tokens.cost[ends], graph.final
        ending = costs + final[self.tokens.state[ends]]
        if not ending.min(initial=np.inf) < np.inf:
            if not (allow_partial and len(ending)):
                raise NoPath("no path reached the end of the graph")
            self.warn("no path reached the end of the graph, so the best unfinished ones are used")
            ending, final = costs, np.zeros_like(final)
        best = ending.argmin()
        ending = ending - ending[best] + np.float32(1e-30)  # so that a beam of 0 admits no tie
        ending[best] = 0
        nodes, links = self._backward(last, ending)
        labels = graph.ilabel, graph.olabel, self.graph.cost, final
        return Lattice(*lattice_arrays(nodes, links, self.tokens.state, labels, self.scores.base))

    def _forward(self) -> None:
        graph, beams = self.graph.graph, self.beams
        states, room = graph.num_states, max(graph.num_arcs, 2 * graph.num_states) + 4
        by_state = (
            np.full(states, np.inf, np.float32),
            np.empty(states + 1, np.uint32),
            np.zeros(states, bool),
        )
        scratch = *by_state, np.empty(room, np.uint32), np.empty(room, np.float32), np.empty(room, np.uint32)
        limits = (
            self.scale,
            min(float(beams.beam), 1e30),
            min(beams.min_active, beams.max_active),
            beams.max_active,
        )
        step = 0
        while True:
            step = advance(*self.graph.leaving, graph.start, self.cache, self.tokens, step, *limits, scratch)
            if step > self.scores.num_frames:
                return
            self._drop_unneeded_tokens(step - 1)

    def _drop_unneeded_tokens(self, last: int) -> None:
        state, cost, starts, *_ = self.tokens
        nodes, _ = self._backward(last, np.zeros(starts[last + 1] - starts[last], np.float32))
        kept = np.sort(nodes["token"][1:])
        state[: len(kept)], cost[: len(kept)] = state[kept], cost[kept]
        starts[: last + 2] = np.searchsorted(kept, starts[: last + 2])
        _memory.reserve(3 * len(kept) + 4 * self.graph.graph.num_states, len(kept))
        self.tokens = self.tokens._replace(state=_memory.state, cost=_memory.cost)

    def _backward(self, last: int, ending: Array) -> tuple[Array, Array]:
        nodes, links = _memory.nodes, _memory.links
        token_at, node_at = np.empty((2, 2, self.graph.graph.num_states), np.int32)
        inputs = *self.graph.entering, self.graph.depth, self.cache, self.tokens, last, ending, self.scale
        while True:
            num_nodes, num_links = trace_back(*inputs, self.lattice_beam, nodes, links, token_at, node_at)
            if num_nodes:
                return nodes[:num_nodes], links[:num_links]
            if self.lattice_beam == 0:
                raise UnusableUtterance(f"the search needs more than {MAX_LINKS} arcs; lower --max-active")
            self.lattice_beam = min(self.lattice_beam, 100) / 2 if self.lattice_beam > 0.5 else 0.0
            self.warn(
                f"the lattice passed {MAX_LINKS} arcs, so its beam was narrowed to {self.lattice_beam:g}"
            )
