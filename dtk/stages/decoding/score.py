from pathlib import Path
from typing import Annotated

from dtk.io.files import write_text
from dtk.scoring.report import alignment_lines, summary_lines
from dtk.stages.decoding._transcripts import Mode, compare_file, read_references


def score(
    ref_text: str,
    hyp_text: str,
    *,
    words: Annotated[str | Path | None, "The hypotheses are ids in this symbol table."] = None,
    mode: Annotated[Mode, "A missing hypothesis is all deletions, is left out, or is an error."] = "all",
    alignments: Annotated[str | Path | None, "Write each utterance's aligned words to this file."] = None,
) -> None:
    """Print word, sentence and character error rates, and a bootstrap interval.

    Each argument is a text file of `key word word ...` lines, or a table. The first three lines are those
    of Kaldi's compute-wer.

        dtk score data/test/text hyp.txt
        dtk score --words=lang/words.txt data/test/text ark:words.ark
    """
    comparison = compare_file(read_references(ref_text), hyp_text, words, mode)
    lines = summary_lines(comparison)
    if alignments:
        write_text(alignments, "".join(f"{line}\n" for line in alignment_lines(comparison)))
    print(*lines, sep="\n")
