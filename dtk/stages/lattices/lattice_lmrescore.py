from typing import Annotated

from dtk.core.checks import check_finite
from dtk.io.fst import read_graph
from dtk.lattice.lm_rescore import WordScorer, lm_rescore
from dtk.stages.lattices._shared import map_lattices
from dtk.stages.utterances import Job


def lattice_lmrescore(
    lattice_rspec: str,
    fst: str,
    lattice_wspec: str,
    *,
    lm_scale: Annotated[float, "Scale on the language model's costs; -1 takes them out."] = 1.0,
    job: Job = Job(),
) -> None:
    """Add a language model's costs to lattices. FST is a G.fst, of which the output labels are used.

    dtk lattice-lmrescore --lm-scale=-1 ark:lat.ark old/G.fst ark:bare.ark
    dtk lattice-lmrescore ark:bare.ark new/G.fst ark:rescored.ark
    """
    check_finite(lm_scale=lm_scale)
    scorer = WordScorer(read_graph(fst))
    map_lattices(
        lambda key, lattice: lm_rescore(lattice, scorer, lm_scale), lattice_rspec, lattice_wspec, job
    )
