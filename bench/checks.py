"""Compares two outputs in one line: `python -m bench.checks NAME ARGUMENTS`."""

import os
import sys

import numpy as np

from dtk.core.lattice import Lattice
from dtk.io.codecs import FEATURES, INTS, MATRIX
from dtk.io.lattices import LATTICE
from dtk.io.stats import read_stats
from dtk.io.tables import read_table
from dtk.lattice.paths import best_path, words_of
from dtk.models.files import read_model


def _pairs(name: str, codec: object) -> list[tuple]:
    """Our entry, or None, beside each of the peer's."""
    ours, peer = (dict(read_table(f"ark:{os.environ[side]}/{name}", codec)) for side in ("ours", "peer"))
    return [(ours.get(key), value) for key, value in peer.items()]


def _ratio(name: str) -> float:
    return float(os.environ[f"ours_{name}"]) / float(os.environ[f"peer_{name}"])


def sequences(name: str) -> str:
    return f"{np.mean([np.array_equal(*pair) for pair in _pairs(name, INTS)]):.1%} equal"


def frames(name: str) -> str:
    equal = [np.equal(ours, peer) for ours, peer in _pairs(name, INTS)]
    return f"{np.concatenate(equal).mean():.2%} of frames equal"


def matrices(name: str) -> str:
    return f"within {max(abs(ours - peer).max() for ours, peer in _pairs(name, MATRIX)):.2g}"


def _best(lattice: Lattice | None) -> tuple[list[int], float]:
    if lattice is None:
        return [], np.inf
    path = best_path(lattice, costs := lattice.costs(0.1))
    return words_of(lattice, path).tolist(), costs[path].sum()


def lattices(name: str) -> str:
    """Homophones of equal probability tie, and either is then a best path."""
    bests = [(*_best(ours), *_best(peer)) for ours, peer in _pairs(name, LATTICE)]
    equal = np.array([words == others for words, _, others, _ in bests])
    tied = np.array([abs(cost - other) < 0.01 for _, cost, _, other in bests])
    ours, peer = (os.path.getsize(f"{os.environ[side]}/{name}") for side in ("ours", "peer"))
    shares = f"{equal.mean():.1%} of best paths equal, {(equal | tied).mean():.1%} with ties"
    return f"{shares}; {ours / peer:.2f}x the size"


def steps(start: str, ours: str, peer: str) -> str:
    before, *after = (read_model(name).gaussians()[0].ravel() for name in (start, ours, peer))
    return f"the means' steps correlate {np.corrcoef(np.array(after) - before)[0, 1]:.3f}"


def sums(name: str) -> str:
    ours, peer = (read_stats(f"{os.environ[side]}/{name}").sides for side in ("ours", "peer"))
    gaps = (abs(ours[side].occupancy - peer[side].occupancy).max() for side in peer)
    return f"occupancies within {max(gaps):.2g}"


def growth() -> str:
    return f"{_ratio('cpu'):.1f}x the time, {_ratio('peak'):.2f}x the memory"


def unit_cost(model: str) -> str:
    """Our time for each of the model's parameters, over the peer's with the given model."""
    feats = next(read_table("scp:train.scp", FEATURES))[1]
    ours, peer = (read_model(name).score(feats).rows.size for name in (model, "given/final.mdl"))
    return f"{_ratio('cpu') * peer / ours:.2g}x the cost per parameter and frame"


CHECKS = {
    each.__name__: each for each in (sequences, frames, matrices, lattices, steps, sums, growth, unit_cost)
}

if __name__ == "__main__":
    print(CHECKS[sys.argv[1]](*sys.argv[2:]))
