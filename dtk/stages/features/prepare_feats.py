from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.errors import UnusableUtterance, naming
from dtk.feat.pipeline import Pipeline, check_usable, cmvn_stats
from dtk.io.codecs import FEATURES, MATRIX
from dtk.io.stream import read_matrix
from dtk.io.tables import lookup_table, read_table, table_files
from dtk.stages.feature_settings import table_settings, write_features
from dtk.stages.features._speakers import Speakers, sum_by_speaker
from dtk.stages.utterances import Job, each_utterance

Table = Iterable[tuple[str, Array]]


def prepare_feats(
    feats_rspec: str,
    feats_wspec: str,
    *,
    utt2spk: Annotated[str | Path | None, "Each utterance's speaker; without it, each stands alone."] = None,
    cmvn: Annotated[str | None, "Table of speakers' statistics; by default, from these features."] = None,
    pipeline: Pipeline = Pipeline(),
    transform: Annotated[str | Path | None, "A linear or affine matrix for all, such as LDA+MLLT."] = None,
    speaker_transforms: Annotated[str | None, "Table of a matrix for each speaker, such as fMLLR."] = None,
    job: Job = Job(),
) -> None:
    """Normalise by speaker, add deltas, splice and transform, in one process.

    The result is that of Kaldi's apply-cmvn | add-deltas | splice-feats | transform-feats.
    Shards hold whole speakers.

        dtk prepare-feats --utt2spk=data/utt2spk scp:data/feats.scp ark,scp:feats.ark,feats.scp
    """
    speakers = Speakers(utt2spk)
    matrix = read_matrix(transform) if transform else None
    settings = table_settings(feats_rspec).after(pipeline, matrix is not None)

    def read() -> Table:
        return read_table(feats_rspec, FEATURES, job.shard, groups=speakers.table)

    table, totals = read(), {}
    if pipeline.norm_means and utt2spk and not cmvn:
        if not table_files(feats_rspec):
            table = list(table)  # A stream cannot be read twice.
        totals = sum_by_speaker(_usable_stats(table if isinstance(table, list) else read(), speakers))

    with ExitStack() as stack:
        given_stats, adaptations = (
            stack.enter_context(lookup_table(name, MATRIX)) if name else None
            for name in (cmvn, speaker_transforms)
        )

        def work(key: str, feats: Array) -> Array:
            speaker = speakers.of(key)
            stats = given_stats.require(speaker) if given_stats else totals.get(speaker)
            adaptation = adaptations.require(key if key in adaptations else speaker) if adaptations else None
            with naming(key):
                return pipeline.apply(feats, stats, matrix, adaptation)

        write_features(feats_wspec, each_utterance(work, table, job), settings)


def _usable_stats(table: Table, speakers: Speakers) -> Iterator[tuple[str, tuple[str, Array]]]:
    for key, feats in table:
        with suppress(UnusableUtterance):  # It is listed when its own turn comes.
            check_usable(feats)
            yield key, (speakers.of(key), cmvn_stats(feats))
