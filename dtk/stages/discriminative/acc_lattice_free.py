import math
from dataclasses import replace
from typing import Annotated

from dtk.core.checks import check_range
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.scores import Scores
from dtk.criteria.on_graphs import GraphCriterion
from dtk.criteria.settings import CriterionSettings
from dtk.io.codecs import FEATURES
from dtk.io.fst import read_graph
from dtk.io.stats import write_stats
from dtk.io.tables import read_table
from dtk.models.files import read_model
from dtk.stages.accumulation import Contribution, gather_stats
from dtk.stages.batches import Skip
from dtk.stages.discriminative._supervision import (
    AlignmentsOption,
    LangOption,
    drop_transition_counts,
    open_references,
    read_ancestor,
    read_labels,
    report,
)
from dtk.stages.feature_settings import check_features
from dtk.stages.utterances import Job

_BATCH_FRAMES = 80_000  # enough utterances that those which share a vector are of similar lengths


def acc_lattice_free(
    model: str,
    feats_rspec: str,
    ali_rspec: str,
    den_graph: str,
    stats_out: str,
    *,
    settings: CriterionSettings = CriterionSettings(),
    lang: LangOption = None,
    align_model: Annotated[
        str | None, "With --numerator=graph: measure accuracy against this model's best paths."
    ] = None,
    alignments: AlignmentsOption = None,
    min_post: Annotated[float, "Sample smaller denominator weights, without bias; 0 is exact."] = 0.05,
    job: Job = Job(),
) -> None:
    """Accumulate mmi, bmmi, smbr or mpfe statistics over every path of a phone n-gram graph.

    make-phone-graph makes DEN_GRAPH. With --numerator=graph, ALI_RSPEC holds training graphs.

        dtk acc-lattice-free --criterion=bmmi 0.mdl scp:feats.scp ark:ali.ark den.fst 0.stats
    """
    check_range(0, 1, min_post=min_post)
    check_features(model, feats_rspec)
    scorer = read_model(model)
    settings = replace(settings, lm_scale=settings.lm_scale * scorer.lm_weight)
    labels, graph = read_labels(scorer.transitions, lang, settings), read_graph(den_graph)
    if graph.num_arcs == 0 or not 0 < graph.ilabel.min() <= graph.ilabel.max() <= scorer.transitions.num_ids:
        raise DtkError(
            f"{den_graph}: every arc needs a transition id of {model}; make-phone-graph makes such graphs"
        )
    criterion = GraphCriterion(graph, labels, settings, min_post)
    with open_references(ali_rspec, read_ancestor(align_model, scorer), settings, alignments) as references:

        def work(batch: dict[str, Scores], skip: Skip) -> dict[str, Contribution]:
            supervised, contributions = {}, {}
            for key, scores in batch.items():
                try:
                    supervised[key] = criterion.supervised(scores, references.reference(key, scores))
                except UnusableUtterance as cause:
                    skip(key, cause)
            for key, (sides, totals) in zip(supervised, criterion.weigh(list(supervised.values()))):
                if math.isfinite(totals["objective"]):
                    contributions[key] = Contribution(sides, totals)
                else:
                    skip(key, "no path of the denominator graph fits it")
            return contributions

        utterances = references.noting(read_table(feats_rspec, FEATURES, job.shard))
        stats = gather_stats(scorer, work, utterances, job, _BATCH_FRAMES)
    drop_transition_counts(stats)
    report(stats, settings)
    write_stats(stats_out, stats, job.shard, feats_rspec)
