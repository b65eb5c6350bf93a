"""Vector quantisation, which turns frames into the symbols of a discrete HMM."""

from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError

_BLOCK_DISTANCES = 2**18


@dataclass(frozen=True)
class Codebook:
    """`centres` is (symbols, dim). Distances are Euclidean, once each dimension is divided by its `scale`."""

    centres: Array
    scale: Array

    def quantise(self, feats: Array) -> Array:
        """The index of the nearest centre to each frame."""
        if feats.shape[1] != len(self.scale):
            raise DtkError(
                f"features of dimension {feats.shape[1]} do not fit a codebook of {len(self.scale)}"
            )
        origin = self.centres.mean(axis=0)
        return _nearest((feats - origin) / self.scale, (self.centres - origin) / self.scale)

    def to_matrix(self) -> Array:
        return np.vstack((self.scale, self.centres))

    @classmethod
    def from_matrix(cls, matrix: Array, name: str) -> "Codebook":
        if len(matrix) < 2 or not np.isfinite(matrix).all() or not (matrix[0] > 0).all():
            raise DtkError(f"{name}: not a codebook, which is a row of positive scales and then the centres")
        return cls(matrix[1:], matrix[0])


def k_means(
    frames: Array, size: int, iterations: int = 20, seed: int = 0, standardise: bool = True
) -> Codebook:
    """Lloyd's algorithm from a k-means++ start."""
    mean, deviation = frames.mean(axis=0, dtype=np.float64), frames.std(axis=0, dtype=np.float64)
    scale = np.where(standardise & (deviation > 0), deviation, 1)
    points = ((frames - mean) / scale).astype(np.float32)
    columns = np.ascontiguousarray(points.T)
    centres = _spread_centres(columns, size, np.random.default_rng(seed))
    for _ in range(iterations):
        symbols = _nearest(points, centres)
        counts = np.bincount(symbols, minlength=size)[:, None]
        sums = np.column_stack([np.bincount(symbols, column, size) for column in columns])
        centres, previous = np.where(counts > 0, sums / counts.clip(1), centres), centres
        if np.array_equal(centres, previous):
            break
    return Codebook(centres * scale + mean, scale)


def _spread_centres(columns: Array, size: int, random: np.random.Generator) -> Array:
    """Each centre is a frame, drawn in proportion to its squared distance from the centres so far."""
    chosen: list[int] = []
    weights = np.ones(columns.shape[1])
    while len(chosen) < size:
        cumulative = np.cumsum(weights)
        if cumulative[-1] == 0:
            raise DtkError(
                f"the features hold only {len(chosen)} different frames: lower --num-symbols from {size}"
            )
        chosen.append(int(np.searchsorted(cumulative, random.random() * cumulative[-1], "right")))
        distances = np.zeros(len(weights), np.float32)
        for column in columns:
            distances += np.square(column - column[chosen[-1]])
        weights = np.minimum(weights, distances) if len(chosen) > 1 else distances.astype(np.float64)
    return columns.T[chosen]


def _nearest(points: Array, centres: Array) -> Array:
    points, centres = points.astype(np.float32, copy=False), centres.astype(np.float32)
    half_norms = np.square(centres).sum(axis=1) / 2
    symbols = np.empty(len(points), np.intp)
    step = max(1, _BLOCK_DISTANCES // len(centres))
    for first in range(0, len(points), step):
        closeness = points[first : first + step] @ centres.T
        closeness -= half_norms
        symbols[first : first + step] = closeness.argmax(axis=1)
    return symbols
