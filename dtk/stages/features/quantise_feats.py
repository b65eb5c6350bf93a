from dtk.core.arrays import Array
from dtk.feat.codebook import Codebook
from dtk.feat.pipeline import check_usable
from dtk.io.codecs import FEATURES
from dtk.io.stream import read_matrix
from dtk.io.tables import read_table
from dtk.stages.feature_settings import table_settings, write_features
from dtk.stages.utterances import Job, each_utterance


def quantise_feats(codebook: str, feats_rspec: str, feats_wspec: str, *, job: Job = Job()) -> None:
    """Replace each frame by the index, from 0, of its nearest centre: one column for each stream.

    The codebook comes from train-codebook.

        dtk quantise-feats codebook.mat scp:feats.scp ark:symbols.ark
    """
    quantiser = Codebook.from_matrix(read_matrix(codebook), codebook)

    def work(key: str, feats: Array) -> Array:
        check_usable(feats)
        return quantiser.quantise(feats)

    entries = each_utterance(work, read_table(feats_rspec, FEATURES, job.shard), job)
    write_features(feats_wspec, entries, table_settings(feats_rspec))
