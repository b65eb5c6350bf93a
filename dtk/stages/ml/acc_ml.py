from collections.abc import Iterator
from typing import Annotated

from dtk.core.graph import Graph
from dtk.core.lattice import Lattice
from dtk.hmm.forced import BAUM_WELCH, Aligner, Forcing
from dtk.io.fst import GRAPH
from dtk.io.tables import lookup_table
from dtk.models.files import read_model
from dtk.stages.accumulation import Contribution, Weighed, accumulate_stats
from dtk.stages.batches import Scored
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

    def weigh(batch: Scored[Graph]) -> Iterator[Weighed]:
        aligned = batch.with_items(aligner.lattices(batch.items, batch.scores, batch.lengths, lattice_beam))
        if aligned.keys:
            log_likelihood, weights = aligner.posteriors_in(Lattice.in_series(aligned.items))
            yield aligned, Contribution({"ml": weights}, {"objective": log_likelihood})

    with lookup_table(graphs_rspec, GRAPH) as graphs:
        accumulate_stats(scorer, lambda key, _: graphs.require(key), weigh, feats_rspec, stats_out, job)
