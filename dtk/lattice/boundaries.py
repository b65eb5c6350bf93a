"""Equivalent lattices with one phone, or one word or pause, on each arc."""

from functools import lru_cache

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.lattice import Lattice
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions
from dtk.lattice.layout import assembled, first_arcs
from dtk.lattice.pieces import ID, INSIDE, PAUSE, PHONE, USED, WORD, cut_pieces
from dtk.lattice.prune import trim

_MAX_ARCS = 2_000_000


def split_phones(lattice: Lattice, transitions: Transitions) -> Lattice:
    """One phone on each arc. A word's label is on one of the phones near it."""
    return _split(lattice, transitions, None)


def split_words(lattice: Lattice, transitions: Transitions, lang: Lang) -> Lattice:
    """One word, with its label, or one pause on each arc."""
    if not lang.word_boundaries:
        raise DtkError("word times need position-dependent phones: the lang folder has no word_boundary.int")
    return _split(lattice, transitions, lang)


@lru_cache(4)
def _describe_ids(transitions: Transitions, lang: Lang | None) -> Array:
    ids = np.empty(transitions.num_ids + 1, ID)
    ids["row"], ids["loops"], ids["final"] = transitions.rows, transitions.is_self_loop, transitions.is_final
    ids["begins"] = INSIDE if lang else PHONE
    for phone, place in lang.word_boundaries.items() if lang else ():
        if place in ("begin", "singleton", "nonword"):
            ids["begins"][transitions.phones == phone] = PAUSE if place == "nonword" else WORD
    return ids


def _split(lattice: Lattice, transitions: Transitions, lang: Lang | None) -> Lattice:
    lattice = trim(lattice)
    if not lattice.num_arcs:
        return lattice
    if lattice.transitions.min(initial=1) < 1 or lattice.transitions.max(initial=0) > transitions.num_ids:
        raise UnusableUtterance("the lattice has transition ids that the model lacks")
    ids = _describe_ids(transitions, lang)
    links = first_arcs(lattice), lattice.dest, lattice.word, lattice.graph_cost, lattice.acoustic_cost
    frames = lattice.offsets, lattice.transitions, ids, lattice.num_frames
    room = 2 * len(lattice.transitions) // 3 + 4 * lattice.num_arcs + 64
    while True:
        nodes, arcs, pool = cut_pieces(*links, *frames, room, np.zeros(1, USED))
        if len(nodes):
            break
        if room > _MAX_ARCS:
            raise UnusableUtterance(f"splitting it needs over {_MAX_ARCS} arcs: determinize or prune it")
        room = min(4 * room, _MAX_ARCS + 1)
    order = np.lexsort((-nodes["words"], nodes["node"], nodes["time"]))
    number = np.argsort(order)
    labels = arcs["word"], arcs["graph"], arcs["acoustic"]
    ends = number[arcs["source"]], number[arcs["dest"]]
    return assembled(nodes["time"][order], *ends, *labels, arcs["start"], pool)
