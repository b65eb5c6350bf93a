import logging
from contextlib import ExitStack
from typing import Annotated

from dtk.core.checks import check_finite, numbers_in
from dtk.core.errors import DtkError
from dtk.core.lattice import Lattice
from dtk.io.lattices import LATTICE
from dtk.io.tables import lookup_table
from dtk.lattice.combine import combine
from dtk.stages.lattices._shared import map_lattices
from dtk.stages.utterances import Job

log = logging.getLogger(__name__)


def lattice_combine(
    *tables: str,
    acoustic_scale: Annotated[float, "Scale on acoustic costs; decode the result at the same one."] = 0.1,
    lat_weights: Annotated[str, "Each system's weight, separated by commas; by default equal."] = "",
    job: Job = Job(),
) -> None:
    """Join several systems' lattices, each with its weight as its total posterior, for lattice-mbr.

    TABLES are two or more rspecifiers and then a wspecifier. The systems must share words.txt.

        dtk lattice-combine --lat-weights=0.6,0.4 ark:a/lat.ark ark:b/lat.ark ark:both.ark
    """
    if len(tables) < 3:
        raise DtkError("expected at least two tables to read and one to write")
    check_finite(acoustic_scale=acoustic_scale)
    first, *others, wspec = tables
    weights = numbers_in(lat_weights, "lat_weights") if lat_weights else [1.0] * (1 + len(others))
    if len(weights) != 1 + len(others) or min(weights) <= 0:
        raise DtkError(f"--lat-weights must be {1 + len(others)} positive numbers, one for each system")
    with ExitStack() as stack:
        lookups = [stack.enter_context(lookup_table(rspec, LATTICE)) for rspec in others]

        def work(key: str, lattice: Lattice) -> Lattice:
            present = [(lattice, weights[0])]
            for rspec, lookup, weight in zip(others, lookups, weights[1:]):
                if (other := lookup.get(key)) is not None and other.num_arcs:
                    present.append((other, weight))
                else:
                    log.warning("%s: no lattice in %s, so the other systems decide", key, rspec)
            return combine([each for each, _ in present], [weight for _, weight in present], acoustic_scale)

        map_lattices(work, first, wspec, job)
