from dtk.core.arrays import Array
from dtk.core.errors import UnusableUtterance
from dtk.core.weights import Weights
from dtk.io.codecs import INTS, POSTERIOR
from dtk.io.tables import read_table, write_table
from dtk.stages.utterances import Job, each_utterance


def ali_to_post(ali_rspec: str, post_wspec: str, *, job: Job = Job()) -> None:
    """Write alignments as posteriors of 1, for Kaldi's programs.

    dtk's own commands take alignments as they are.

        dtk ali-to-post ark:exp/tri/ali.ark ark:exp/tri/post.ark
    """
    alignments = read_table(ali_rspec, INTS, job.shard)
    write_table(post_wspec, POSTERIOR, each_utterance(_posteriors, alignments, job))


def _posteriors(key: str, alignment: Array) -> Weights:
    if alignment.min(initial=1) < 1:
        raise UnusableUtterance(f"{alignment.min()} is not a transition id")
    return Weights.from_alignment(alignment)
