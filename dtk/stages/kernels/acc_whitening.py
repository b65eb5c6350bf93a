from dtk.io.stats import Sums, write_sums
from dtk.kernels.whitening import moments
from dtk.stages.kernels._vectors import WHITENING, each_vector
from dtk.stages.utterances import Job


def acc_whitening(vectors_rspec: str, stats_out: str, *, job: Job = Job()) -> None:
    """Accumulate each feature's mean and variance over a table of vectors. sum-stats adds shards.

    dtk acc-whitening ark:train.vectors whitening.stats
    """
    sums = moments(vector for _, vector in each_vector(vectors_rspec, job.shard))
    write_sums(stats_out, Sums(WHITENING, "", sums), job.shard, vectors_rspec)
