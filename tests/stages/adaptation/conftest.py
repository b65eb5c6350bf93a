"""A small aligned corpus with context effects, correlated features and distorted speakers."""

from types import SimpleNamespace

import numpy as np
import pytest

from dtk.families.mixtures import Mixtures
from dtk.hmm.lang import Lang, Root
from dtk.hmm.topology import Topology, left_to_right
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import Tree, write_tree
from dtk.io.codecs import FEATURES, INTS
from dtk.io.symbols import Symbols
from dtk.io.tables import write_table
from dtk.io.text import write_keyed
from dtk.models.files import write_model
from dtk.models.hmm import Hmm
from tests.update.toy import gaussian_hmm

DIM = 5


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Phone 1 is silence, and phone 8 is never spoken. A phone starts differently after 2, 3 or 4."""
    folder, rng = tmp_path_factory.mktemp("aligned"), np.random.default_rng(0)
    phones = list(range(1, 9))
    topology = Topology({phone: left_to_right(3) for phone in phones})
    Lang(
        Symbols(["<eps>", "#0"]),
        Symbols(["<eps>", "SIL", *"abcdefg", "#0"]),
        topology,
        silence_phones=[1],
        context_independent=[1],
        optional_silence=1,
        unknown_word=0,
        disambig=[9],
        word_boundaries={},
        phone_sets=[[phone] for phone in phones],
        roots=[Root(True, True, [phone]) for phone in phones],
        extra_questions=[[2, 3, 4]],
    ).write(folder / "lang")
    tree = Tree.monophone(topology)
    transitions = Transitions.from_tree(topology, tree)
    means = 4 * rng.normal(size=(tree.num_pdfs, DIM))
    mixing = np.eye(DIM) + 0.3 * rng.normal(size=(DIM, DIM))

    feats, alignments, speakers = {}, {}, {}
    for speaker in range(4):
        distortion, shift = np.eye(DIM) + 0.05 * rng.normal(size=(DIM, DIM)), 0.3 * rng.normal(size=DIM)
        for number in range(12):
            ids, shifted, previous = [], [], 0
            for phone in [1, *rng.integers(2, 8, 20), 1]:
                for state in range(3):
                    loop, onward = np.flatnonzero(
                        (transitions.phones == phone) & (transitions.hmm_states == state)
                    )
                    length = rng.integers(2, 7)
                    ids += [onward] + [loop] * (length - 1)
                    shifted += [state == 0 and previous in (2, 3, 4)] * length
                previous = phone
            clean = means[transitions.pdfs[ids]] + rng.normal(size=(len(ids), DIM)) @ mixing
            clean[shifted, 0] += 6
            key = f"s{speaker}-{number:02}"
            feats[key] = (clean @ distortion + shift).astype(np.float32)
            alignments[key], speakers[key] = np.array(ids, np.int32), f"s{speaker}"

    family = gaussian_hmm(transitions, means, np.ones_like(means)).mixtures.family
    centres = means.repeat(2, axis=0) + rng.normal(size=(2 * len(means), DIM)) / 2
    parameters = np.hstack((centres, rng.uniform(1, 2, centres.shape)))
    model = Hmm(
        transitions,
        Mixtures(family, parameters, np.full(len(centres), 0.5), np.arange(0, len(centres) + 1, 2)),
    )
    write_model(folder / "final.mdl", model)
    write_tree(str(folder / "tree"), tree)
    write_table(f"ark:{folder}/feats.ark", FEATURES, feats.items())
    write_table(f"ark:{folder}/ali.ark", INTS, alignments.items())
    write_keyed(folder / "utt2spk", speakers)
    write_keyed(
        folder / "spk2utt",
        {s: " ".join(k for k in feats if speakers[k] == s) for s in dict.fromkeys(speakers.values())},
    )
    names = str(folder / "final.mdl"), f"ark:{folder}/feats.ark", f"ark:{folder}/ali.ark"
    return SimpleNamespace(
        folder=folder, lang=folder / "lang", names=names, model=model, feats=feats, alignments=alignments
    )
