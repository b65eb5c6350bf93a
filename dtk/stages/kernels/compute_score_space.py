from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from dtk.core.arrays import Array
from dtk.core.batch import Batch, batched
from dtk.core.errors import DtkError
from dtk.io.codecs import FEATURES, VECTOR
from dtk.io.tables import read_table, write_table
from dtk.kernels.augmented import read_hmm_classifier
from dtk.kernels.score_space import ScoreSpace, Space
from dtk.stages.feature_settings import check_features
from dtk.stages.kernels._vectors import WhiteningOption, read_whitener
from dtk.stages.threads import in_order
from dtk.stages.utterances import Job, each_utterance


def compute_score_space(
    classifier_folder: Path,
    feats_rspec: str,
    vectors_wspec: str,
    *,
    settings: Space = Space(),
    whitening: WhiteningOption = None,
    job: Job = Job(),
) -> None:
    """Map each sequence to one vector, by the HMMs of a classifier from train-classifier.

    dtk compute-score-space --order=2 --blocks=cross-state exp/hmm ark:train.ark ark:train.vectors
    """
    classifier, whitener = read_hmm_classifier(classifier_folder), read_whitener(whitening)
    check_features(classifier_folder, feats_rspec)
    space = ScoreSpace(classifier, settings)

    def checked(key: str, feats: Array) -> Array:
        classifier.check(feats)
        return feats

    def work(part: dict[str, Array]) -> Iterator[tuple[str, Array]]:
        vectors = space.vectors(Batch.of(list(part.values())))
        if whitener and len(whitener.mean) != vectors.shape[1]:
            raise DtkError(f"{whitening}: it is for {len(whitener.mean)} features, not {vectors.shape[1]}")
        return zip(part, whitener(vectors) if whitener else vectors)

    sequences = each_utterance(checked, read_table(feats_rspec, FEATURES, job.shard), job)
    parts = map(dict, batched(sequences, space.sequences_at_once))
    write_table(vectors_wspec, VECTOR, chain.from_iterable(in_order(work, parts, job.num_threads)))
