from dtk.core.lattice import Lattice
from dtk.infer.scorer import rescore
from dtk.io.codecs import FEATURES
from dtk.io.tables import lookup_table
from dtk.models.files import read_model
from dtk.stages.feature_settings import check_features
from dtk.stages.lattices._shared import map_lattices
from dtk.stages.utterances import Job


def lattice_rescore(
    model: str, lattice_rspec: str, feats_rspec: str, lattice_wspec: str, *, job: Job = Job()
) -> None:
    """Replace the acoustic costs in lattices with a model's. It must have the same transition ids.

    dtk lattice-rescore mmi/final.mdl ark:lat.ark scp:feats.scp ark:rescored.ark
    """
    check_features(model, feats_rspec)
    scorer = read_model(model)
    with lookup_table(feats_rspec, FEATURES) as feats:

        def work(key: str, lattice: Lattice) -> Lattice:
            return rescore(lattice, scorer.score(feats.require(key)))

        map_lattices(work, lattice_rspec, lattice_wspec, job)
