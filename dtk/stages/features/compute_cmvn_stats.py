from typing import Annotated

from dtk.core.arrays import Array
from dtk.feat.pipeline import check_usable, cmvn_stats
from dtk.io.codecs import FEATURES, MATRIX
from dtk.io.tables import read_table, write_table
from dtk.stages.features._speakers import Speakers, sum_by_speaker
from dtk.stages.utterances import Job, each_utterance


def compute_cmvn_stats(
    feats_rspec: str,
    stats_wspec: str,
    *,
    utt2spk: Annotated[str | None, "Each utterance's speaker."] = None,
    spk2utt: Annotated[str | None, "Each speaker's utterances, in place of --utt2spk."] = None,
    job: Job = Job(),
) -> None:
    """Sum features and their squares by speaker, or by utterance, for normalisation.

    prepare-feats needs them only to normalise by other data than it is given.

        dtk compute-cmvn-stats --utt2spk=data/utt2spk scp:data/feats.scp ark:cmvn.ark
    """
    speakers = Speakers(utt2spk, spk2utt)

    def work(key: str, feats: Array) -> tuple[str, Array]:
        check_usable(feats)
        return speakers.of(key), cmvn_stats(feats)

    table = read_table(feats_rspec, FEATURES, job.shard, groups=speakers.table)
    write_table(stats_wspec, MATRIX, sum_by_speaker(each_utterance(work, table, job)).items())
