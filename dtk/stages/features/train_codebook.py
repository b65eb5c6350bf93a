from collections.abc import Iterable
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import check_not_negative, require
from dtk.core.errors import DtkError
from dtk.feat.codebook import k_means
from dtk.feat.pipeline import check_usable
from dtk.feat.waveform import key_bits
from dtk.io.stream import write_matrix
from dtk.stages.utterances import Job, checked_features, each_utterance


def train_codebook(
    feats_rspec: str,
    codebook_out: str,
    *,
    num_symbols: Annotated[int, "Centres for each stream."] = 256,
    num_streams: Annotated[int, "Cut the dimensions into this many runs, and quantise each alone."] = 1,
    num_iters: Annotated[int, "Most iterations of k-means."] = 20,
    max_frames: Annotated[int, "Train on a random sample of at most this many frames."] = 100_000,
    standardise: Annotated[bool, "Measure distance in each dimension's standard deviations."] = True,
    seed: Annotated[int, "Seed of the sample and of the first centres."] = 0,
) -> None:
    """Train a vector quantiser by k-means, for discrete HMMs.

    The codebook is a Kaldi matrix: a row of the dimensions' scales, then a row for each centre.
    With several streams, a row of minus their number comes first.

        dtk train-codebook --num-symbols=128 scp:feats.scp codebook.mat
    """
    require(1 <= num_symbols <= max_frames, "num_symbols", "from 1 to --max-frames")
    check_not_negative(seed=seed, num_iters=num_iters)

    def ranked(key: str, feats: Array) -> tuple[Array, Array]:
        check_usable(feats)
        return key_bits(f"{seed} {key}").random_raw(len(feats)), feats

    table = each_utterance(ranked, checked_features(feats_rspec, Job()), Job())
    frames = _lowest_ranked(table, max_frames, feats_rspec)
    codebook = k_means(frames, num_symbols, num_iters, seed, standardise, num_streams)
    write_matrix(codebook_out, codebook.to_matrix())


def _lowest_ranked(table: Iterable[tuple[str, tuple[Array, Array]]], count: int, name: str) -> Array:
    """With random ranks this is a uniform sample, in bounded memory, whatever the table's order."""

    def lowest(parts: list[tuple[Array, Array]]) -> tuple[Array, Array]:
        ranks, frames = map(np.concatenate, zip(*parts))
        kept = np.argsort(ranks)[:count]
        return ranks[kept], frames[kept]

    parts: list[tuple[Array, Array]] = []
    held = 0
    for _, (ranks, feats) in table:
        parts.append((ranks, feats))
        if (held := held + len(feats)) > 4 * count:
            parts, held = [lowest(parts)], count
    if not parts:
        raise DtkError(f"{name} holds no features")
    return lowest(parts)[1]
