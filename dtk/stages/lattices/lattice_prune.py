from typing import Annotated

from dtk.core.checks import require
from dtk.lattice.prune import prune
from dtk.lattice.scales import Scales
from dtk.stages.lattices._shared import map_lattices
from dtk.stages.utterances import Job


def lattice_prune(
    lattice_rspec: str,
    lattice_wspec: str,
    *,
    beam: Annotated[float, "Keep the arcs of paths within this cost of the best."] = 10.0,
    scales: Scales = Scales(),
    job: Job = Job(),
) -> None:
    """Remove the arcs that no likely path takes.

    dtk lattice-prune --beam=4 ark:lat.ark ark:pruned.ark
    """
    require(beam >= 0, "beam", "at least 0")
    map_lattices(
        lambda key, lattice: prune(lattice, scales.costs(lattice), beam), lattice_rspec, lattice_wspec, job
    )
