from pathlib import Path
from typing import Annotated

from dtk.scoring.report import gain_lines
from dtk.stages.decoding._transcripts import compare_file, read_references


def compare_systems(
    ref_text: str,
    baseline_text: str,
    system_text: str,
    *,
    words: Annotated[str | Path | None, "The hypotheses are ids in this symbol table."] = None,
) -> None:
    """Print a system's gain over a baseline, with a paired bootstrap interval.

    The arguments are read as by score.

        dtk compare-systems data/test/text tri.txt tri_mmi.txt
    """
    references = read_references(ref_text)
    baseline, system = (compare_file(references, name, words, "all") for name in (baseline_text, system_text))
    print(*gain_lines(baseline, system), sep="\n")
