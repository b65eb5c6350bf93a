import numpy as np

from dtk.core.arrays import Array
from dtk.core.lattice import Lattice
from dtk.io.codecs import INTS, MATRIX, VECTOR
from dtk.io.tables import write_columns
from dtk.lattice.mbr import timed_words
from dtk.lattice.scales import Scales
from dtk.stages.lattices._shared import each_lattice
from dtk.stages.utterances import Job


def lattice_mbr(
    lattice_rspec: str,
    words_wspec: str,
    confidences_wspec: str = "",
    times_wspec: str = "",
    *,
    scales: Scales = Scales(),
    job: Job = Job(),
) -> None:
    """Write the word ids with the fewest expected errors, and optionally their confidences and times.

    Times are a row (start, end) for each word, in frames; they are exact only after lattice-split.

        dtk lattice-mbr --acoustic-scale=0.08 ark:lat.ark ark,t:words.txt ark,t:confidences.txt
    """

    def work(key: str, lattice: Lattice) -> tuple[Array, Array, Array]:
        found = timed_words(lattice, scales.costs(lattice))
        times = np.stack([found.starts, found.ends], 1, dtype=np.float32)
        return found.words, found.confidences.astype(np.float32), times

    outputs = (words_wspec, INTS), (confidences_wspec, VECTOR), (times_wspec, MATRIX)
    write_columns(each_lattice(work, lattice_rspec, job), *outputs)
