"""The one search: a beam search that returns every arc near the best path, in bounded memory."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.lattice import Lattice
from dtk.core.scores import Scores
from dtk.infer.scorer import all_blocks, room_for_components, vectors
from dtk.infer.search_graph import SearchGraph
from dtk.infer.search_loop import NO_PATH, TOO_LARGE, UNFINISHED, Memory, search_loop
from dtk.infer.token_passing import RING, Pruning, ScoreCache
from dtk.infer.traceback import LINK, NODE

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

    def for_graph(self, num_states: int) -> Memory:
        if (room := max(TOKEN_ROOM, 4 * num_states)) > len(self.state):
            self.state, self.cost = np.empty(room, np.uint32), np.empty(room, np.float32)
        return Memory(self.state, self.cost, self.nodes, self.links)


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
    task = np.array([[graph.graph.start, 0, scores.num_frames]])
    [found] = search_each(
        graph, scores, task, beams, acoustic_scale, lattice_beam, allow_partial=allow_partial, warn=warn
    )
    if isinstance(found, UnusableUtterance):
        raise found
    return found


def search_each(
    graph: SearchGraph,
    scores: Scores,
    tasks: Array,
    beams: Beams,
    acoustic_scale: float,
    lattice_beam: float = 0.0,
    *,
    allow_partial: bool = False,
    warn: Callable[[str], None] = log.warning,
) -> list[Lattice | UnusableUtterance]:
    """What `search` returns or raises for each task: a start state, a first frame and a number of frames."""
    if graph.num_pdfs > scores.num_pdfs:
        raise DtkError(f"the graph uses {graph.num_pdfs} pdfs, but the model has {scores.num_pdfs}")
    if lattice_beam < 0:
        raise DtkError("--lattice-beam cannot be negative")
    fst, blocks = graph.graph, all_blocks(scores.frames)
    serials, count = np.zeros((len(blocks), scores.num_pdfs), np.int32), np.array([RING], np.int32)
    limits = min(beams.min_active, beams.max_active), beams.max_active
    lattice_beam = min(float(lattice_beam), 1e30)
    outcomes, fields = search_loop(
        packed(tasks, np.int64),
        graph.leaving,
        graph.entering,
        graph.depth,
        (fst.ilabel, fst.olabel, graph.cost),
        fst.final,
        ScoreCache(
            blocks,
            scores.rows,
            scores.offsets,
            room_for_components(scores.offsets),
            serials,
            _memory.ring,
            count,
        ),
        scores.base,
        _memory.for_graph(fst.num_states),
        Pruning(float(acoustic_scale), min(float(beams.beam), 1e30), *limits),
        allow_partial,
        used_beams := np.full(len(tasks), lattice_beam),
    )
    lattices = iter(fields)

    def result(outcome: int, used: float) -> Lattice | UnusableUtterance:
        if outcome == NO_PATH:
            return NoPath("no path reached the end of the graph")
        if outcome == TOO_LARGE:
            return UnusableUtterance(f"the search needs more than {MAX_LINKS} arcs; lower --max-active")
        if outcome == UNFINISHED:
            warn("no path reached the end of the graph, so the best unfinished ones are used")
        if used < lattice_beam:
            warn(f"the lattice passed {MAX_LINKS} arcs, so its beam was narrowed to {used:g}")
        return Lattice(*next(lattices))

    return list(map(result, outcomes.tolist(), used_beams.tolist()))
