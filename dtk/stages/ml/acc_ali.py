from dtk.core.scores import Scores
from dtk.core.weights import Weights
from dtk.hmm.alignment import check_frames
from dtk.io.codecs import INTS
from dtk.io.tables import lookup_table
from dtk.models.files import read_model
from dtk.stages.accumulation import Contribution, accumulate_stats
from dtk.stages.feature_settings import check_features
from dtk.stages.utterances import Job


def acc_ali(model: str, feats_rspec: str, ali_rspec: str, stats_out: str, *, job: Job = Job()) -> None:
    """Accumulate maximum-likelihood statistics along fixed alignments.

    It is several times quicker than acc-ml, as it neither searches nor computes the likelihood.

        dtk acc-ali 1.mdl scp:feats.scp ark:ali.ark 1.stats
    """
    check_features(model, feats_rspec)
    with lookup_table(ali_rspec, INTS) as alignments:

        def work(key: str, scores: Scores) -> Contribution:
            check_frames(alignment := alignments.require(key), scores.num_frames)
            return Contribution({"ml": Weights.from_alignment(alignment)}, {})

        accumulate_stats(read_model(model), work, feats_rspec, stats_out, job)
