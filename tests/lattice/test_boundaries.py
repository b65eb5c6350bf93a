from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.hmm.alignment import phone_segments
from dtk.lattice.boundaries import split_phones, split_words
from dtk.lattice.determinize import determinize
from tests.lattice.examples import assert_same, hypotheses, lattice_of
from tests.lattice.tiny_system import LANG, PRONUNCIATIONS, TRANSITIONS, spoken


def word_lattice(seed, reordered, lead):
    """Words over five slots, on arcs that are cut at random."""
    rng = np.random.default_rng(seed)
    arcs, end = [], 15
    for slot in range(5):
        for choice, word in enumerate(rng.choice(4, 2, replace=False), 1):
            string, cut, node = spoken(word, 12, rng, reordered), rng.integers(13), 3 * slot
            early = rng.random() < 0.5
            arcs.append((node, node + choice, word * early, rng.normal(), rng.normal(), string[:cut]))
            arcs.append(
                (node + choice, node + 3, word * (not early), rng.normal(), rng.normal(), string[cut:])
            )
    # Two more words on every path, whose labels are far from their frames.
    frames, labels = spoken(1, 8, rng, reordered) + spoken(2, 8, rng, reordered), [(1, []), (2, [])]
    tail = [*labels, (0, frames)] if lead else [(0, frames), *labels]
    arcs += [(end + k, end + k + 1, word, 0, 0, string) for k, (word, string) in enumerate(tail)]
    return lattice_of(arcs)


def phones_on_arcs(lattice):
    for word, (start, end) in zip(lattice.word, pairwise(lattice.offsets)):
        yield word, phone_segments(TRANSITIONS, lattice.transitions[start:end]).phones.tolist()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("reordered", [True, False])
def test_splitting_keeps_every_path_once(seed, reordered):
    original = word_lattice(seed, reordered, lead=seed % 2)
    for lattice in (original, determinize(original, 0.1, np.inf)):
        words, phones = split_words(lattice, TRANSITIONS, LANG), split_phones(lattice, TRANSITIONS)
        assert_same(hypotheses(words), hypotheses(lattice))
        assert_same(hypotheses(phones), hypotheses(lattice))
        assert all(found == PRONUNCIATIONS[word] for word, found in phones_on_arcs(words))
        assert all(len(found) == 1 for _, found in phones_on_arcs(split_phones(words, TRANSITIONS)))


def test_unfinished_and_empty_paths_survive():
    string = spoken(2, 9, np.random.default_rng(0))
    for word, frames in ((2, string[:3]), (0, string[:3]), (2, []), (0, [])):
        lattice = lattice_of([(0, 1, word, 1, 2, frames)])
        assert_same(hypotheses(split_words(lattice, TRANSITIONS, LANG)), hypotheses(lattice))


def test_a_long_alignment_on_one_arc():
    lattice = lattice_of([(0, 1, 0, 0, 0, spoken(2, 6, np.random.default_rng(0)) * 30_000)])
    assert split_phones(lattice, TRANSITIONS).num_arcs == 60_000


def test_lattices_that_cannot_be_split():
    foreign = lattice_of([(0, 1, 1, 0, 0, [TRANSITIONS.num_ids + 1])])
    with pytest.raises(UnusableUtterance, match="model lacks"):
        split_phones(foreign, TRANSITIONS)
    with pytest.raises(DtkError, match="position-dependent"):
        split_words(foreign, TRANSITIONS, replace(LANG, word_boundaries={}))
    loop = np.flatnonzero(TRANSITIONS.is_self_loop)[0]
    dense = lattice_of([(node, node + 1, 0, cost, 0, [loop]) for node in range(25) for cost in (0, 1)])
    with pytest.raises(UnusableUtterance, match="determinize or prune"):
        split_phones(dense, TRANSITIONS)
