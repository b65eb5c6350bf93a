"""Vector quantisation, which turns frames into the symbols of a discrete HMM."""

from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError

_BLOCK_DISTANCES = 2**18


@dataclass(frozen=True)
class Codebook:
    """`centres` is (symbols, dim). Distances are Euclidean, once each dimension is divided by its `scale`.

    The dimensions are cut into streams, as evenly as can be, and each stream has its own nearest centre.
    """

    centres: Array
    scale: Array
    num_streams: int = 1

    def quantise(self, feats: Array) -> Array:
        """The index of the nearest centre, as (frames, streams)."""
        if feats.shape[1] != len(self.scale):
            raise DtkError(
                f"features of dimension {feats.shape[1]} do not fit a codebook of {len(self.scale)}"
            )
        origin = self.centres.mean(axis=0)
        points, centres = (
            np.array_split((each - origin) / self.scale, self.num_streams, axis=1)
            for each in (feats, self.centres)
        )
        return np.column_stack(list(map(_nearest, points, centres)))

    def to_matrix(self) -> Array:
        """Several streams are marked by a first row of minus their number, which no scale can be."""
        marks = [np.full(len(self.scale), -self.num_streams)] if self.num_streams > 1 else []
        return np.vstack((*marks, self.scale, self.centres))

    @classmethod
    def from_matrix(cls, matrix: Array, name: str) -> "Codebook":
        num_streams = 1
        if matrix.size and -matrix[0, 0] in range(2, matrix.shape[1] + 1):
            num_streams, matrix = int(-matrix[0, 0]), matrix[1:]
        if len(matrix) < 2 or not np.isfinite(matrix).all() or not (matrix[0] > 0).all():
            raise DtkError(f"{name}: not a codebook, which is a row of positive scales and then the centres")
        return cls(matrix[1:], matrix[0], num_streams)


def k_means(
    frames: Array,
    size: int,
    iterations: int = 20,
    seed: int = 0,
    standardise: bool = True,
    num_streams: int = 1,
) -> Codebook:
    """Lloyd's algorithm from a k-means++ start, in each stream."""
    if not 1 <= num_streams <= frames.shape[1]:
        raise DtkError(f"--num-streams must be from 1 to the features' dimension, {frames.shape[1]}")
    mean, deviation = frames.mean(axis=0, dtype=np.float64), frames.std(axis=0, dtype=np.float64)
    scale = np.where(standardise & (deviation > 0), deviation, 1)
    points = ((frames - mean) / scale).astype(np.float32)
    random = np.random.default_rng(seed)
    centres = [_lloyd(each, size, iterations, random) for each in np.array_split(points, num_streams, axis=1)]
    return Codebook(np.hstack(centres) * scale + mean, scale, num_streams)


def _lloyd(points: Array, size: int, iterations: int, random: np.random.Generator) -> Array:
    columns = np.ascontiguousarray(points.T)
    centres = _spread_centres(columns, size, random)
    for _ in range(iterations):
        symbols = _nearest(points, centres)
        counts = np.bincount(symbols, minlength=size)[:, None]
        sums = np.column_stack([np.bincount(symbols, column, size) for column in columns])
        centres, previous = np.where(counts > 0, sums / counts.clip(1), centres), centres
        if np.array_equal(centres, previous):
            break
    return centres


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
