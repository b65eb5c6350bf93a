from dataclasses import replace
from typing import Annotated

from dtk.core.checks import check_positive, check_range
from dtk.core.errors import naming
from dtk.core.scores import Scores
from dtk.criteria.on_search import SearchCriterion
from dtk.criteria.settings import CriterionSettings
from dtk.hmm.graph_fit import check_graph
from dtk.infer.search import Beams
from dtk.io.codecs import FEATURES
from dtk.io.fst import read_graph
from dtk.io.stats import write_stats
from dtk.io.tables import read_table
from dtk.models.files import read_hmm
from dtk.stages.accumulation import Contribution, gather_stats, one_at_a_time
from dtk.stages.discriminative._supervision import (
    AlignmentsOption,
    LangOption,
    drop_transition_counts,
    open_references,
    read_labels,
    report,
)
from dtk.stages.feature_settings import check_features
from dtk.stages.utterances import Job


def acc_search(
    model: str,
    feats_rspec: str,
    graphs_rspec: str,
    den_graph: str,
    stats_out: str,
    *,
    settings: CriterionSettings = CriterionSettings(numerator="graph"),
    beams: Beams = Beams(beam=10.0, max_active=700),
    lattice_beam: Annotated[float, "Sum the paths that cost at most this much more than the best."] = 7.0,
    min_post: Annotated[float, "Leave out arcs with a smaller posterior."] = 0.001,
    alignments: AlignmentsOption = None,
    lang: LangOption = None,
    job: Job = Job(),
) -> None:
    """Accumulate mmi or bmmi statistics against every alignment that a search of a decoding graph keeps.

    The numerator is always the training graphs. No lattices are stored, so the features may be new each time.

        dtk acc-search --criterion=bmmi 0.mdl scp:feats.scp ark:graphs.ark HCLG.fst 0.stats
    """
    check_positive(lattice_beam=lattice_beam)
    check_range(0, 1, min_post=min_post)
    check_features(model, feats_rspec)
    hmm, graph = read_hmm(model), read_graph(den_graph)
    labels = read_labels(hmm.transitions, lang, settings)
    with naming(f"{den_graph} with {model}"):
        criterion = SearchCriterion(graph, labels, settings, beams, lattice_beam, min_post)
        check_graph(hmm.transitions, graph)
    with open_references(graphs_rspec, hmm, replace(settings, numerator="graph"), alignments) as references:

        def work(key: str, scores: Scores) -> Contribution:
            return Contribution(*criterion.weigh(scores, references.reference(key, scores)))

        utterances = references.noting(read_table(feats_rspec, FEATURES, job.shard))
        stats = gather_stats(hmm, one_at_a_time(work), utterances, job)
    drop_transition_counts(stats)
    report(stats, settings)
    write_stats(stats_out, stats, job.shard, feats_rspec)
