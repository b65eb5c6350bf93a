import logging
from typing import Annotated

from dtk.core.checks import check_finite, require
from dtk.core.lattice import Lattice
from dtk.lattice.determinize import MAX_MEM, determinize
from dtk.stages.lattices._shared import map_lattices
from dtk.stages.utterances import Job

log = logging.getLogger(__name__)


def lattice_determinize(
    lattice_rspec: str,
    lattice_wspec: str,
    *,
    acoustic_scale: Annotated[float, "Scale on acoustic costs."] = 0.1,
    beam: Annotated[float, "Keep the word sequences within this cost of the best."] = 10.0,
    max_mem: Annotated[int, "Narrow the beam of a lattice that needs more extra bytes than this."] = MAX_MEM,
    job: Job = Job(),
) -> None:
    """Keep only the best path for each word sequence. The input may be state-level lattices.

    dtk lattice-determinize --beam=7 ark:raw.ark ark:lat.ark
    """
    check_finite(acoustic_scale=acoustic_scale)
    require(beam >= 0, "beam", "at least 0")

    def work(key: str, lattice: Lattice) -> Lattice:
        def report(used: float) -> None:
            log.warning("%s: the beam was narrowed to %.2g to stay within --max-mem", key, used)

        return determinize(lattice, acoustic_scale, beam, max_mem=max_mem, on_narrowed=report)

    map_lattices(work, lattice_rspec, lattice_wspec, job)
