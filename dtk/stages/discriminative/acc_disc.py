from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.scores import Scores
from dtk.criteria.contest import Contest
from dtk.criteria.on_lattices import LatticeCriterion
from dtk.criteria.settings import CriterionSettings
from dtk.io.codecs import FEATURES
from dtk.io.lattices import LATTICE
from dtk.io.stats import write_stats
from dtk.io.tables import lookup_table, read_table
from dtk.models.files import read_model
from dtk.stages.accumulation import Contribution, Weighed, gather_batches, gather_stats, one_at_a_time
from dtk.stages.batches import Scored
from dtk.stages.discriminative._supervision import (
    LangOption,
    open_references,
    read_ancestor,
    read_labels,
    report,
)
from dtk.stages.feature_settings import check_features
from dtk.stages.utterances import Job


def acc_disc(
    model: str,
    feats_rspec: str,
    ali_rspec: str,
    lattice_rspec: str,
    stats_out: str,
    *,
    settings: CriterionSettings = CriterionSettings(),
    lang: LangOption = None,
    lattice_model: Annotated[
        str | None,
        "The model that made the lattices; name it to train transitions or with --numerator=graph.",
    ] = None,
    job: Job = Job(),
) -> None:
    """Accumulate a discriminative criterion's statistics over word lattices.

    The lattices are rescored with the model. With --numerator=graph, ALI_RSPEC holds training graphs.

        dtk acc-disc --criterion=mpe --lang=lang 0.mdl scp:feats.scp ark:ali.ark ark:lat.ark 0.stats
    """
    check_features(model, feats_rspec)
    scorer = read_model(model)
    settings = replace(settings, lm_scale=settings.lm_scale * scorer.lm_weight)
    ancestor, labels = read_ancestor(lattice_model, scorer), read_labels(scorer.transitions, lang, settings)
    criterion = LatticeCriterion(labels, settings, ancestor.transitions.log_probs)
    with (
        open_references(ali_rspec, ancestor, settings) as references,
        lookup_table(lattice_rspec, LATTICE) as lattices,
    ):

        def work(key: str, scores: Scores) -> Contribution:
            reference = references.reference(key, scores)
            return Contribution(*criterion.weigh(scores, reference, lattices.require(key)))

        def fetch(key: str, feats: Array) -> Contest:
            return criterion.contest(references.stored(key, len(feats)), lattices.require(key), len(feats))

        def weigh(batch: Scored[Contest]) -> Iterator[Weighed]:
            yield batch, Contribution(*criterion.weigh_contest(batch.scores, Contest.in_series(batch.items)))

        utterances = references.noting(read_table(feats_rspec, FEATURES, job.shard))
        if criterion.is_additive and settings.numerator == "alignment" and not settings.n_best:
            stats = gather_batches(scorer, fetch, weigh, utterances, job)
        else:
            stats = gather_stats(scorer, one_at_a_time(work), utterances, job)
    report(stats, settings)
    write_stats(stats_out, stats, job.shard, feats_rspec)
