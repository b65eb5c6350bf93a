from dtk.core.lattice import Lattice
from dtk.core.weights import Weights
from dtk.io.codecs import POSTERIOR
from dtk.io.tables import write_table
from dtk.lattice.posteriors import frame_posteriors
from dtk.lattice.scales import Scales
from dtk.stages.lattices._shared import each_lattice
from dtk.stages.utterances import Job


def lattice_to_post(
    lattice_rspec: str, post_wspec: str, *, scales: Scales = Scales(), job: Job = Job()
) -> None:
    """Write each frame's posteriors over transition ids.

    dtk lattice-to-post ark:lat.ark ark:post.ark
    """

    def work(key: str, lattice: Lattice) -> Weights:
        return frame_posteriors(lattice, scales.costs(lattice))

    write_table(post_wspec, POSTERIOR, each_lattice(work, lattice_rspec, job))
