from typing import Annotated

from dtk.core.scores import Scores
from dtk.hmm.forced import BAUM_WELCH, Aligner, Forcing
from dtk.io.fst import GRAPH
from dtk.io.tables import lookup_table
from dtk.models.files import read_model
from dtk.stages.accumulation import Contribution, accumulate_stats
from dtk.stages.feature_settings import check_features
from dtk.stages.utterances import Job


def acc_ml(
    model: str,
    graphs_rspec: str,
    feats_rspec: str,
    stats_out: str,
    *,
    forcing: Forcing = BAUM_WELCH,
    lattice_beam: Annotated[
        float, "Sum over the paths within this of the best; 0 is Viterbi training."
    ] = 8.0,
    job: Job = Job(),
) -> None:
    """Accumulate Baum-Welch statistics by pruned forward-backward over the training graphs.

    dtk acc-ml 1.mdl ark:graphs.ark scp:feats.scp 1.stats
    """
    check_features(model, feats_rspec)
    scorer = read_model(model)
    aligner = Aligner(scorer.transitions, forcing)
    with lookup_table(graphs_rspec, GRAPH) as graphs:

        def work(key: str, scores: Scores) -> Contribution:
            log_likelihood, weights = aligner.posteriors(graphs.require(key), scores, lattice_beam)
            return Contribution({"ml": weights}, {"objective": log_likelihood})

        accumulate_stats(scorer, work, feats_rspec, stats_out, job)
