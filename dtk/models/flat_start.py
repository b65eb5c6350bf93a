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


def with_quiet_silence(flat: Hmm, silence_phones: Sequence[int], utterances: Sequence[Array]) -> Hmm:
    """Fit silence to each utterance's quiet frames, by the first feature, and the rest to its loud ones."""
    quiet = [feats[:, 0] < np.percentile(feats[:, 0], [5, 95]) @ [0.7, 0.3] for feats in utterances]
    frames, is_quiet = np.concatenate(utterances), np.concatenate(quiet)
    if not 1 < is_quiet.sum() < len(frames) - 1:
        return flat
    transitions, family = flat.transitions, flat.mixtures.family
    speech, silence = (flat_start(transitions, family, [frames[part]]) for part in (~is_quiet, is_quiet))
    parameters = speech.mixtures.parameters.copy()
    parameters[transitions.pdfs[np.isin(transitions.phones, silence_phones)]] = silence.mixtures.parameters[0]
    return Hmm(transitions, Mixtures.single(family, parameters))
