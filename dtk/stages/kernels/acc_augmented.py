from dataclasses import replace
from typing import Annotated

from dtk.core.lattice import Lattice
from dtk.core.scores import Scores
from dtk.criteria.on_lattices import LatticeCriterion
from dtk.criteria.settings import CriterionSettings
from dtk.io.codecs import FEATURES
from dtk.io.lattices import LATTICE
from dtk.io.stats import write_stats
from dtk.io.tables import lookup_table, read_table
from dtk.kernels.rescoring import Rescorer
from dtk.models.files import read_hmm
from dtk.stages.accumulation import Contribution, gather_stats, one_at_a_time
from dtk.stages.discriminative._supervision import LangOption, open_references, read_labels, report
from dtk.stages.feature_settings import check_features
from dtk.stages.utterances import Job

RescorerOption = Annotated[str | None, "The augmented model's weights so far; by default, all 0."]


def acc_augmented(
    model: str,
    feats_rspec: str,
    ali_rspec: str,
    lattice_rspec: str,
    stats_out: str,
    *,
    rescorer: RescorerOption = None,
    settings: CriterionSettings = CriterionSettings(priors="none"),
    lang: LangOption = None,
    job: Job = Job(),
) -> None:
    """Accumulate a conditional augmented model's statistics over its base model's lattices.

    dtk acc-augmented --rescorer=1.caug final.mdl scp:feats.scp ark:ali.ark ark:lat.ark 1.stats
    """
    check_features(model, feats_rspec)
    base = read_hmm(model)
    augmented = Rescorer.read(rescorer, base)
    criterion = LatticeCriterion(read_labels(base.transitions, lang, settings), settings)
    with (
        open_references(ali_rspec, base, settings) as references,
        lookup_table(lattice_rspec, LATTICE) as table,
    ):

        def work(key: str, scores: Scores) -> Contribution:
            reference, lattice = references.reference(key, scores), table.require(key)
            paths = lattice, Lattice.from_alignment(reference.alignment)
            return Contribution(*criterion.weigh(augmented.augmented(scores, *paths), reference, lattice))

        utterances = references.noting(read_table(feats_rspec, FEATURES, job.shard))
        stats = gather_stats(base, one_at_a_time(work), utterances, job)
    report(stats, settings)
    write_stats(stats_out, replace(stats, fingerprint=augmented.fingerprint), job.shard, feats_rspec)
