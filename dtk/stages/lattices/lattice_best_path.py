from dtk.core.arrays import Array
from dtk.core.lattice import Lattice
from dtk.io.codecs import INTS
from dtk.io.tables import write_columns
from dtk.lattice.paths import alignment_of, best_path, words_of
from dtk.lattice.scales import Scales
from dtk.stages.lattices._shared import each_lattice
from dtk.stages.utterances import Job


def lattice_best_path(
    lattice_rspec: str, words_wspec: str, ali_wspec: str = "", *, scales: Scales = Scales(), job: Job = Job()
) -> None:
    """Write the word ids, and optionally the alignment, of each lattice's best path.

    dtk lattice-best-path --acoustic-scale=0.08 ark:lat.ark ark,t:words.txt
    """

    def work(key: str, lattice: Lattice) -> tuple[Array, Array]:
        path = best_path(lattice, scales.costs(lattice))
        return words_of(lattice, path), alignment_of(lattice, path)

    write_columns(each_lattice(work, lattice_rspec, job), (words_wspec, INTS), (ali_wspec, INTS))
