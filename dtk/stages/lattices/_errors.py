"""Word errors of the hypotheses that lattices give."""

import logging

from dtk.core.errors import DtkError
from dtk.hmm.lang import Lang
from dtk.lattice.vocabulary import non_words
from dtk.scoring.errors import Errors, Transcripts, compare
from dtk.stages.utterances import Job

log = logging.getLogger(__name__)


def unscored_words(lang: Lang, references: Transcripts) -> set[int]:
    """The non-word symbols, but for any that the references use."""
    used = {lang.words.get(word) for word in set().union(*references.values())}
    return {word for word in non_words(lang) if word == 0 or word not in used}


def total_errors(references: Transcripts, hypotheses: Transcripts, rspec: str, job: Job) -> Errors:
    """A reference without a lattice counts as deletions, unless it may belong to another shard."""
    if job.shard.count > 1:
        references = {key: words for key, words in references.items() if key in hypotheses}
        if not hypotheses:
            return Errors()
    if not hypotheses.keys() & references.keys():
        raise DtkError(f"{rspec}: none of its {len(hypotheses)} lattices has a key of the reference text")
    comparison = compare(references, hypotheses)
    if missing := comparison.missing:
        log.warning(
            "%d references, such as %s, have no lattice: counted as deletions", len(missing), missing[0]
        )
    if unexpected := comparison.unexpected:
        log.warning("%d lattices, such as %s, have no reference: not scored", len(unexpected), unexpected[0])
    return comparison.overall
