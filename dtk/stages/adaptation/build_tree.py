import logging
from pathlib import Path
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.families.diagonal import DiagonalGaussian
from dtk.families.mixtures import Mixtures
from dtk.hmm.clustering import VARIANCE_FLOOR
from dtk.hmm.lang import Lang, write_rows
from dtk.hmm.questions import phone_questions
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import write_tree
from dtk.hmm.tree_building import Growth, grow_tree
from dtk.io.files import extended_name
from dtk.models.files import write_model
from dtk.models.hmm import Hmm
from dtk.stages.adaptation._sums import read_tree_stats

log = logging.getLogger(__name__)
_PRIOR_FRAMES = 1.0  # of the whole data in each pdf, so that rare and unseen phones have usable Gaussians


def build_tree(
    lang: Path,
    stats: str,
    folder: Path,
    *,
    max_leaves: Annotated[int, "Stop splitting at this many leaves; merging then leaves fewer pdfs."] = 2000,
    growth: Growth = Growth(),
    write_questions: Annotated[bool, "Also write the phone sets that were tried, as questions.int."] = False,
) -> None:
    """Tie triphone states with a decision tree, and write FOLDER/tree and a first model, FOLDER/0.mdl.

    The questions are found by clustering the phones. The model has one Gaussian for each pdf.
    convert-ali carries the old alignments over to it.

        dtk build-tree --max-leaves=2000 data/lang exp/tri/tree.stats exp/tri
    """
    language, contexts, folder = Lang.read(lang), read_tree_stats(stats), Path(folder)
    questions = phone_questions(contexts, language)
    grown = grow_tree(contexts, language.topology, language.roots, questions, max_leaves, growth)
    model = Hmm(Transitions.from_tree(language.topology, grown.tree), _gaussians(grown.sums))
    folder.mkdir(parents=True, exist_ok=True)
    if write_questions:
        write_rows(folder / "questions.int", map(sorted, questions))
    write_tree(extended_name(folder / "tree"), grown.tree)
    write_model(folder / "0.mdl", model)

    counts = grown.sums[:, -1]
    if unseen := np.unique(model.transitions.phones[1:][counts[model.transitions.pdfs[1:]] == 0]).tolist():
        log.warning("no frames of %s", " ".join(language.phones.names[phone] for phone in unseen))
    gain = grown.gain / counts.sum()
    log.info("%d pdfs; objective gain %.4f a frame over %.0f frames", len(counts), gain, counts.sum())


def _gaussians(sums: Array) -> Mixtures:
    family = DiagonalGaussian(sums.shape[1] // 2)
    pooled = sums.sum(axis=0) / sums[:, -1].sum()
    smoothed = sums + _PRIOR_FRAMES * pooled
    return Mixtures.single(
        family, family.floored(smoothed[:, :-1] / smoothed[:, -1:], pooled[:-1], VARIANCE_FLOOR)
    )
