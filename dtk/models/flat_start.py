"""A first model, in which every pdf is the distribution of all the data."""

from collections.abc import Sequence

import numpy as np

from dtk.core.arrays import Array
from dtk.families.family import Family
from dtk.families.mixtures import Mixtures
from dtk.families.multinomial import Multinomial
from dtk.families.registry import FAMILIES, FamilyName
from dtk.hmm.transitions import Transitions
from dtk.models.hmm import Hmm
from dtk.update.ml import Ml


def family_for(name: FamilyName, utterances: Sequence[Array], num_symbols: int | None = None) -> Family:
    """The family in the first utterance's dimension. By default, symbols go up to the largest present."""
    dim = utterances[0].shape[1]
    if name != Multinomial.name:
        return FAMILIES[name](dim)
    if num_symbols is None:
        num_symbols = 1 + int(max(feats.max(initial=0, where=np.isfinite(feats)) for feats in utterances))
    return Multinomial(dim, num_symbols)


def flat_start(transitions: Transitions, family: Family, utterances: Sequence[Array]) -> Hmm:
    """The utterances must have passed `family.check`."""
    family = family.centred_on_data(utterances[0])
    total = np.sum([family.statistics(feats).sum(axis=0, dtype=float) for feats in utterances], axis=0)
    pooled = total / sum(map(len, utterances))
    parameters = family.floored(pooled[None], pooled, Ml.variance_floor)
    return Hmm(transitions, Mixtures.single(family, np.repeat(parameters, transitions.num_pdfs, axis=0)))
