"""Likelihoods of pooled frames under one diagonal Gaussian, and bottom-up clustering by them.

The last axis of `sums` holds the sums of x, the sums of x squared, then the count.
"""

from collections.abc import Iterator

import numpy as np

from dtk.core.arrays import Array

VARIANCE_FLOOR = 1e-3  # as a share of the variance of all the frames


def standardised(sums: Array) -> Array:
    """The sums that features scaled to unit overall variance would give, so that one floor suits all."""
    variance = _variances(sums.sum(axis=0))
    constant = variance <= 1e-10 * sums[:, len(variance) : -1].sum(axis=0) / sums[:, -1].sum()
    scale = np.where(constant, np.inf, variance) ** -0.5
    return sums * np.concatenate((scale, scale**2, [1]))


def log_likelihood(sums: Array) -> Array:
    """Of standardised frames under their own Gaussian, less a constant per frame."""
    return -0.5 * sums[..., -1] * np.log(np.maximum(_variances(sums), VARIANCE_FLOOR)).sum(axis=-1)


def merges(sums: Array) -> Iterator[tuple[int, int, float]]:
    """Pool the two most alike clusters until one is left; yields (kept, absorbed, likelihood lost).

    `sums` is (clusters, parts, width). Each part of a cluster has its own Gaussian.
    """
    sums = sums.copy()
    size = len(sums)
    alone = log_likelihood(sums).sum(axis=1)
    alive = np.ones(size, bool)
    losses = np.full((size, size), np.inf)

    def compare(one: int, others: Array) -> None:
        pooled = log_likelihood(sums[one] + sums[others]).sum(axis=1)
        losses[one, others] = losses[others, one] = alone[one] + alone[others] - pooled

    for one in range(1, size):
        compare(one, np.arange(one))
    for _ in range(size - 1):
        kept, absorbed = divmod(int(losses.argmin()), size)
        yield kept, absorbed, float(losses[kept, absorbed])
        sums[kept] += sums[absorbed]
        alone[kept] = log_likelihood(sums[kept]).sum()
        alive[absorbed] = False
        losses[absorbed] = losses[:, absorbed] = np.inf
        compare(kept, np.flatnonzero(alive & (np.arange(size) != kept)))


def _variances(sums: Array) -> Array:
    dim, counts = sums.shape[-1] // 2, sums[..., -1:]
    moments = sums / np.where(counts > 0, counts, 1)
    return moments[..., dim:-1] - moments[..., :dim] ** 2
