from typing import Annotated

import numpy as np

from dtk.core.errors import DtkError
from dtk.core.scores import Scores
from dtk.criteria.on_lattices import LatticeCriterion
from dtk.criteria.settings import CriterionSettings
from dtk.hmm.transitions import read_transitions
from dtk.io.codecs import FEATURES
from dtk.io.lattices import LATTICE
from dtk.io.stats import write_stats
from dtk.io.tables import lookup_table, read_table
from dtk.models.files import read_model
from dtk.stages.accumulation import Contribution, gather_stats, one_at_a_time
from dtk.stages.discriminative._supervision import LangOption, read_labels, references, report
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
        str | None, "The model that made the lattices; name it when transitions are being trained."
    ] = None,
    job: Job = Job(),
) -> None:
    """Accumulate a discriminative criterion's statistics over word lattices.

    The lattices are rescored with the model. With --numerator=graph, ALI_RSPEC holds training graphs.

        dtk acc-disc --criterion=mpe --lang=lang 0.mdl scp:feats.scp ark:ali.ark ark:lat.ark 0.stats
    """
    check_features(model, feats_rspec)
    scorer = read_model(model)
    transitions = scorer.transitions
    original = transitions if lattice_model is None else read_transitions(lattice_model)
    if not (
        np.array_equal(original.pdfs, transitions.pdfs) and np.array_equal(original.rows, transitions.rows)
    ):
        raise DtkError(f"{lattice_model}: its transition ids are not those of {model}")
    criterion = LatticeCriterion(read_labels(transitions, lang, settings), settings, original.log_probs)
    with (
        references(ali_rspec, transitions, settings) as reference,
        lookup_table(lattice_rspec, LATTICE) as lattices,
    ):

        def work(key: str, scores: Scores) -> Contribution:
            return Contribution(*criterion.weigh(scores, reference(key, scores), lattices.require(key)))

        stats = gather_stats(scorer, one_at_a_time(work), read_table(feats_rspec, FEATURES, job.shard), job)
    report(stats, settings)
    write_stats(stats_out, stats, job.shard, feats_rspec)
