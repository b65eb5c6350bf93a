from typing import Annotated

from dtk.core.checks import check_not_negative
from dtk.core.lattice import Lattice
from dtk.criteria.levenshtein import n_best_list
from dtk.io.codecs import FEATURES
from dtk.io.tables import lookup_table
from dtk.kernels.rescoring import Rescorer
from dtk.lattice.scales import Scales
from dtk.models.files import read_hmm
from dtk.stages.feature_settings import check_features
from dtk.stages.lattices._shared import map_lattices
from dtk.stages.utterances import Job


def lattice_augment(
    model: str,
    rescorer: str,
    lattice_rspec: str,
    feats_rspec: str,
    lattice_wspec: str,
    *,
    n_best: Annotated[int, "Rescore only this many of each lattice's best paths (0: all)."] = 0,
    scales: Scales = Scales(),
    job: Job = Job(),
) -> None:
    """Replace the acoustic costs in lattices with a conditional augmented model's.

    dtk lattice-augment exp/mono/final.mdl exp/caug/final.caug ark:lat.ark scp:feats.scp ark:rescored.ark
    """
    check_not_negative(n_best=n_best)
    check_features(model, feats_rspec)
    augmented = Rescorer.read(rescorer, read_hmm(model))
    with lookup_table(feats_rspec, FEATURES) as feats:

        def work(key: str, lattice: Lattice) -> Lattice:
            paths = n_best_list(lattice, scales.costs(lattice), n_best) if n_best else lattice
            return augmented.rescore(paths, feats.require(key))

        map_lattices(work, lattice_rspec, lattice_wspec, job)
