"""Prints the scorer's rate beside the core's peak: `python -m bench.arithmetic MODEL FEATS_RSPECIFIER`."""

import sys
import time
import timeit
from collections.abc import Callable
from itertools import islice

import numba
import numpy as np

from dtk.infer import lanes
from dtk.infer.scorer import LANES, all_blocks, score_blocks, vectors
from dtk.io.codecs import FEATURES
from dtk.io.tables import read_table
from dtk.models.files import read_model

_ROUNDS = 2_000_000


@numba.njit
def _multiply_add(values: np.ndarray, factor: float, wide: bool) -> None:
    """Independent chains in registers: six vectors fit those of AVX-512, and three those of AVX2."""
    a, b, c = lanes.load(values, 0), lanes.load(values, 1), lanes.load(values, 2)
    d, e, f = lanes.load(values, 3), lanes.load(values, 4), lanes.load(values, 5)
    if wide:
        for _ in range(_ROUNDS):
            a, b, c = a * factor + factor, b * factor + factor, c * factor + factor
            d, e, f = d * factor + factor, e * factor + factor, f * factor + factor
        lanes.store(values, 0, a + b + c + d + e + f)
    else:
        for _ in range(2 * _ROUNDS):
            a, b, c = a * factor + factor, b * factor + factor, c * factor + factor
        lanes.store(values, 0, a + b + c)


def _gigaflops(multiplications: int, run: Callable[[], None]) -> float:
    return 2e-9 * multiplications / min(timeit.repeat(run, timer=time.process_time, number=1, repeat=20))


def main(model: str, feats_rspecifier: str) -> None:
    feats = np.concatenate([each for _, each in islice(read_table(feats_rspecifier, FEATURES), 2)])
    scores, values = read_model(model).score(feats), np.ones((6, LANES), np.float32)
    blocks = all_blocks(scores.frames)
    out = vectors(len(blocks), scores.num_pdfs)
    peak = max(
        _gigaflops(values.size * _ROUNDS, lambda wide=wide: _multiply_add(values, 0.5, wide))
        for wide in (False, True)
    )
    rate = _gigaflops(
        len(blocks) * LANES * scores.rows.size, lambda: score_blocks(blocks, scores.rows, scores.offsets, out)
    )
    print(f"{rate:.0f} GFLOP/s, {rate / peak:.0%} of a peak of {peak:.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
