from dataclasses import replace
from pathlib import Path

import numpy as np

from dtk.core.lattice import Lattice
from dtk.hmm.lang import Lang
from dtk.io.text import write_keyed
from dtk.lattice.oracle import oracle_path
from dtk.lattice.paths import words_of
from dtk.stages.decoding._transcripts import read_references
from dtk.stages.lattices._errors import total_errors, unscored_words
from dtk.stages.lattices._shared import each_lattice
from dtk.stages.utterances import Job


def lattice_oracle(
    lang: Path, lattice_rspec: str, ref_text: str, hyp_text: str = "", *, job: Job = Job()
) -> None:
    """Print the least word error rate that any paths give, and optionally write their words.

    dtk lattice-oracle lang ark:lat.ark data/test/text
    """
    language, references = Lang.read(lang), read_references(ref_text)
    ignored = unscored_words(language, references)

    def work(key: str, lattice: Lattice) -> list[str]:
        lattice = replace(lattice, word=np.where(np.isin(lattice.word, list(ignored)), 0, lattice.word))
        reference = [language.words.get(word, -1) for word in references.get(key, ())]
        return language.words.decode(words_of(lattice, oracle_path(lattice, reference)))

    hypotheses = dict(each_lattice(work, lattice_rspec, job))
    errors = total_errors(references, hypotheses, lattice_rspec, job)
    if hyp_text:
        write_keyed(hyp_text, {key: " ".join(words) for key, words in hypotheses.items()})
    print(errors.line())
