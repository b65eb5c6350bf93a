import logging
from pathlib import Path
from typing import Annotated

from dtk.core.checks import check_positive
from dtk.inspection.findings import Findings
from dtk.inspection.page import page
from dtk.io.files import write_text

log = logging.getLogger(__name__)


def report(
    experiment: Path,
    *,
    output: Annotated[Path | None, "Where to write the page; by default, EXPERIMENT/report.html."] = None,
    top: Annotated[int, "How many confusions and utterances to list for each system."] = 10,
) -> None:
    """Write an experiment's results, training curves, errors and times as one HTML page.

    The page needs no network. An unfinished experiment gives what it has so far.

        dtk report egs/an4/exp
    """
    check_positive(top=top)
    output = Path(output or Path(experiment) / "report.html")
    write_text(output, page(Findings(Path(experiment)), top))
    log.info("wrote %s", output)
