"""The path that is nearest to a reference."""

import numpy as np
from numpy.typing import ArrayLike

from dtk.core.arrays import Array, packed
from dtk.core.errors import UnusableUtterance
from dtk.core.jit import kernel
from dtk.core.lattice import Lattice
from dtk.lattice.paths import NO_PATH

MAX_CELLS = 100_000_000
_UNREACHED = 2**30


def oracle_path(lattice: Lattice, reference: ArrayLike) -> Array:
    """A path whose words have the least edit distance from these word ids."""
    words = packed(reference, np.int32)
    if lattice.num_nodes * (len(words) + 1) > MAX_CELLS:
        raise UnusableUtterance(f"its nodes times its reference's words exceed {MAX_CELLS}")
    path = _oracle_path(lattice.num_nodes, lattice.source, lattice.dest, lattice.word, words)
    if not len(path):
        raise UnusableUtterance(NO_PATH)
    return path


@kernel
def _oracle_path(nodes: int, source: Array, dest: Array, word: Array, reference: Array) -> Array:
    # errors[node, r] is for reference[r:] against the best way to the end, which takes arc choice[node, r]
    # and goes on from reference[resume[node, r]:].
    size = len(reference)
    errors = np.empty((nodes, size + 1), np.int32)
    choice, resume = np.empty((nodes, size + 1), np.int32), np.empty((nodes, size + 1), np.int32)
    for node in range(nodes):
        for r in range(size + 1):
            errors[node, r] = size - r if node == nodes - 1 else _UNREACHED
    for arc in range(len(source) - 1, -1, -1):
        node, after = source[arc], dest[arc]
        least, place = _UNREACHED, 0
        for r in range(size, -1, -1):
            least += 1
            if errors[after, r] + (word[arc] != 0) < least:
                least, place = errors[after, r] + (word[arc] != 0), r
            if word[arc] and r < size and errors[after, r + 1] + (word[arc] != reference[r]) <= least:
                least, place = errors[after, r + 1] + (word[arc] != reference[r]), r + 1
            if least < errors[node, r]:
                errors[node, r], choice[node, r], resume[node, r] = least, arc, place
    path, length, node, r = np.empty(nodes, np.int32), 0, 0, 0
    while node != nodes - 1 and errors[node, r] < _UNREACHED:
        path[length], r = choice[node, r], resume[node, r]
        node = dest[path[length]]
        length += 1
    return path[:length]
