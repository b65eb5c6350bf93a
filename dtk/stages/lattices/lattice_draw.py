from pathlib import Path
from typing import Annotated

from dtk.core.checks import check_range
from dtk.core.errors import DtkError
from dtk.inspection.lattice_picture import lattice_picture
from dtk.io.files import write_text
from dtk.io.lattices import LATTICE
from dtk.io.symbols import Symbols
from dtk.io.tables import lookup_table
from dtk.lattice.paths import NO_PATH
from dtk.lattice.prune import keep_best_arcs
from dtk.lattice.scales import Scales

MAX_ARCS = 2000


def lattice_draw(
    lattice_rspec: str,
    key: str,
    svg: str,
    *,
    words: Annotated[str | Path | None, "Show words from this symbol table, rather than ids."] = None,
    max_arcs: Annotated[int, "Prune to about this many arcs; the best path is always whole."] = 60,
    scales: Scales = Scales(),
) -> None:
    """Draw one utterance's lattice, with its posteriors, as a self-contained SVG.

    dtk lattice-draw --words=lang/words.txt ark:lat.ark fash-an251-fash-b lattice.svg
    """
    check_range(1, MAX_ARCS, max_arcs=max_arcs)
    with lookup_table(lattice_rspec, LATTICE) as table:
        whole = table.require(key)
    if not whole.num_arcs:
        raise DtkError(f"{lattice_rspec}: {key}: {NO_PATH}")
    lattice = keep_best_arcs(whole, scales.costs(whole), max_arcs)
    if lattice.num_arcs > MAX_ARCS:
        raise DtkError(f"{lattice_rspec}: {key}: its best path alone has over {MAX_ARCS} arcs")
    name = Symbols.read(words).name if words else str
    labels = [name(word) if word else "" for word in lattice.word.tolist()]
    title = (
        key if lattice.num_arcs == whole.num_arcs else f"{key} ({lattice.num_arcs} of {whole.num_arcs} arcs)"
    )
    write_text(svg, lattice_picture(lattice, scales.costs(lattice), labels, title) + "\n")
