from dataclasses import replace

from dtk.core.lattice import Lattice
from dtk.lattice.scales import Scales
from dtk.stages.lattices._shared import map_lattices
from dtk.stages.utterances import Job


def lattice_scale(
    lattice_rspec: str, lattice_wspec: str, *, scales: Scales = Scales(acoustic_scale=1.0), job: Job = Job()
) -> None:
    """Scale the costs in lattices, and add a word insertion penalty to their graph costs.

    dtk lattice-scale --acoustic-scale=0.1 --word-ins-penalty=0.5 ark:lat.ark ark:scaled.ark
    """
    graph_scales = replace(scales, acoustic_scale=0.0)

    def work(key: str, lattice: Lattice) -> Lattice:
        acoustic_cost = scales.acoustic_scale * lattice.acoustic_cost
        return replace(lattice, graph_cost=graph_scales.costs(lattice), acoustic_cost=acoustic_cost)

    map_lattices(work, lattice_rspec, lattice_wspec, job)
