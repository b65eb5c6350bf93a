import logging
from dataclasses import astuple
from itertools import product
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import check_positive, numbers_in
from dtk.core.lattice import Lattice
from dtk.hmm.lang import Lang
from dtk.io.files import write_json
from dtk.io.text import write_keyed
from dtk.io.tsv import write_tsv
from dtk.lattice.mbr import timed_words
from dtk.lattice.paths import best_paths
from dtk.scoring.errors import Errors, Transcripts, count_errors
from dtk.stages.decoding._transcripts import read_references
from dtk.stages.lattices._errors import total_errors, unscored_words
from dtk.stages.lattices._shared import each_lattice
from dtk.stages.utterances import Job

log = logging.getLogger(__name__)
_LM_WEIGHTS = ",".join(map(str, range(7, 21)))


def score_lattices(
    lang: Path,
    lattice_rspec: str,
    ref_text: str,
    folder: Path,
    *,
    mbr: Annotated[bool, "Minimise expected word errors; otherwise take the best path."] = False,
    lm_weights: Annotated[str, "The inverse acoustic scales to try, separated by commas."] = _LM_WEIGHTS,
    penalties: Annotated[str, "The word insertion penalties to try, separated by commas."] = "0,0.5,1",
    job: Job = Job(),
) -> None:
    """Score lattices at each LM weight and insertion penalty, and keep the best.

    FOLDER gets sweep.tsv, and the best setting's hyp.txt and score.json. Choose the setting on held-out
    speakers, then give just that one for the test set.

        dtk score-lattices lang ark:dev/lat.ark data/dev/text dev
        dtk score-lattices --lm-weights=13 --penalties=0.5 lang ark:test/lat.ark data/test/text test
    """
    weights = numbers_in(lm_weights, "lm_weights")
    check_positive(lm_weights=min(weights))
    settings = list(product(weights, numbers_in(penalties, "penalties")))
    factors = np.array([(1.0, 1 / weight, penalty) for weight, penalty in settings]).T.copy()
    language, references = Lang.read(lang), read_references(ref_text)
    ignored = unscored_words(language, references)

    def work(key: str, lattice: Lattice) -> _Outcomes:
        terms = np.stack([lattice.graph_cost, lattice.acoustic_cost, lattice.word != 0], 1)
        if mbr:
            choices = [timed_words(lattice, costs).words for costs in (terms @ factors).T]
        else:
            choices = [lattice.word[path] for path in best_paths(lattice, terms, factors)]
        # Most settings agree, so each different hypothesis is scored once.
        distinct: dict[bytes, int] = {}
        chosen = [
            distinct.setdefault(words.astype(np.int32, copy=False).tobytes(), len(distinct))
            for words in choices
        ]
        spoken = ([word for word in memoryview(each).cast("i") if word not in ignored] for each in distinct)
        texts = [language.words.decode(words) for words in spoken]
        return _Outcomes(chosen, texts, _counts(references, key, texts)[chosen])

    outcomes = dict(each_lattice(work, lattice_rspec, job))
    counts = sum((each.counts for each in outcomes.values()), np.zeros((len(settings), 4), int))
    best = int(counts[:, :3].sum(1).argmin())
    hypotheses = {key: each.texts[each.chosen[best]] for key, each in sorted(outcomes.items())}
    overall = total_errors(references, hypotheses, lattice_rspec, job)
    counts += astuple(overall) - counts[best]  # the utterances that have no lattice
    rows = [_row(Errors(*each), *setting) for each, setting in zip(counts.tolist(), settings)]
    _write(Path(folder), rows, best, hypotheses)
    log.info("%s at LM weight %g, penalty %g", overall.line(), *settings[best])
    if len(set(weights)) > 2 and settings[best][0] in (min(weights), max(weights)):
        log.info("that weight is at the end of the range, which --lm-weights can extend")


class _Outcomes(NamedTuple):
    """One utterance under every setting."""

    chosen: list[int]  # each setting's index into `texts`
    texts: list[list[str]]
    counts: Array  # (settings, the fields of Errors)


def _counts(references: Transcripts, key: str, texts: list[list[str]]) -> Array:
    errors = (count_errors(references[key], text, key) if key in references else Errors() for text in texts)
    return np.array([list(vars(each).values()) for each in errors])


def _row(errors: Errors, lm_weight: float, penalty: float) -> dict[str, float]:
    totals = {"errors": errors.errors, "total": errors.total, "percent": round(errors.percent, 2)}
    kinds = {"ins": errors.insertions, "del": errors.deletions, "sub": errors.substitutions}
    return {"lm_weight": lm_weight, "penalty": penalty, **totals, **kinds}


def _write(folder: Path, rows: list[dict[str, float]], best: int, hypotheses: Transcripts) -> None:
    """score.json is last, so that it marks a finished folder."""
    folder.mkdir(parents=True, exist_ok=True)
    write_tsv(folder / "sweep.tsv", [rows[0], *(row.values() for row in rows)])
    write_keyed(folder / "hyp.txt", {key: " ".join(words) for key, words in hypotheses.items()})
    write_json(folder / "score.json", rows[best])
