from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.checks import check_positive
from dtk.core.lattice import Lattice
from dtk.io.codecs import INTS
from dtk.io.lattices import LATTICE
from dtk.io.tables import write_columns
from dtk.lattice.paths import n_best, path_lattice, words_of
from dtk.lattice.scales import Scales
from dtk.stages.lattices._shared import each_lattice
from dtk.stages.utterances import Job


def lattice_nbest(
    lattice_rspec: str,
    lattice_wspec: str,
    words_wspec: str = "",
    *,
    n: Annotated[int, "How many paths to take."] = 10,
    scales: Scales = Scales(),
    job: Job = Job(),
) -> None:
    """Write each lattice's best paths as lattices KEY-1, KEY-2, ..., and optionally their word ids.

    dtk lattice-nbest --n=5 ark:lat.ark ark:nbest.ark ark,t:words.txt
    """
    check_positive(n=n)

    def work(key: str, lattice: Lattice) -> list[tuple[Lattice, Array]]:
        paths = n_best(lattice, scales.costs(lattice), n)
        return [(path_lattice(lattice, path), words_of(lattice, path)) for path in paths]

    lists = each_lattice(work, lattice_rspec, job)
    ranked = ((f"{key}-{rank}", path) for key, paths in lists for rank, path in enumerate(paths, 1))
    write_columns(ranked, (lattice_wspec, LATTICE), (words_wspec, INTS))
