from typing import Annotated

from dtk.core.checks import check_range
from dtk.io.codecs import FEATURES, compressed_features
from dtk.io.tables import read_table
from dtk.stages.feature_settings import table_settings, write_features
from dtk.stages.utterances import Job, each_utterance


def copy_feats(
    feats_rspec: str,
    feats_wspec: str,
    *,
    compress: Annotated[bool, "Write Kaldi's lossy compressed matrices."] = False,
    compression_method: Annotated[int, "Kaldi's method, from 1 to 7; 1 chooses by size."] = 1,
    job: Job = Job(),
) -> None:
    """Copy features, to change their format or to look at them.

    Their recorded settings go with them.

        dtk copy-feats scp:data/feats.scp ark,t:-
    """
    check_range(1, 7, compression_method=compression_method)
    codec = compressed_features(compression_method) if compress else FEATURES
    entries = each_utterance(lambda key, feats: feats, read_table(feats_rspec, FEATURES, job.shard), job)
    write_features(feats_wspec, entries, table_settings(feats_rspec), codec)
