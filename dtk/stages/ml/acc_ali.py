from collections.abc import Iterator

from dtk.core.arrays import Array, joined
from dtk.core.weights import Weights
from dtk.hmm.alignment import check_alignment, check_frames
from dtk.io.codecs import INTS
from dtk.io.tables import lookup_table
from dtk.models.files import read_model
from dtk.stages.accumulation import Contribution, Weighed, accumulate_stats
from dtk.stages.batches import Scored
from dtk.stages.feature_settings import check_features
from dtk.stages.utterances import Job


def acc_ali(model: str, feats_rspec: str, ali_rspec: str, stats_out: str, *, job: Job = Job()) -> None:
    """Accumulate maximum-likelihood statistics along fixed alignments.

    It is several times quicker than acc-ml, as it neither searches nor computes the likelihood.

        dtk acc-ali 1.mdl scp:feats.scp ark:ali.ark 1.stats
    """
    check_features(model, feats_rspec)
    scorer = read_model(model)

    def fetch(key: str, feats: Array) -> Array:
        check_frames(alignment := alignments.require(key), len(feats))
        check_alignment(scorer.transitions, alignment)
        return alignment

    def weigh(batch: Scored[Array]) -> Iterator[Weighed]:
        yield batch, Contribution({"ml": Weights.from_alignment(joined(batch.items))}, {})

    with lookup_table(ali_rspec, INTS) as alignments:
        accumulate_stats(scorer, fetch, weigh, feats_rspec, stats_out, job)
