"""A lang folder and transitions for a pause and three words, with two states to a phone."""

import numpy as np

from dtk.hmm.lang import Lang, Root
from dtk.hmm.topology import Topology, left_to_right
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import Tree
from dtk.io.symbols import Symbols

PHONES = [1, 2, 3, 4, 5]
PRONUNCIATIONS = {0: [1], 1: [2], 2: [3, 5], 3: [3, 4, 5]}
TOPOLOGY = Topology(dict.fromkeys(PHONES, left_to_right(2)))
TRANSITIONS = Transitions.from_tree(TOPOLOGY, Tree.monophone(TOPOLOGY))
LANG = Lang(
    Symbols(["<eps>", "a", "be", "cat", "<unk>", "[noise]", "#0"]),
    Symbols(["<eps>", "sil", "a_S", "b_B", "c_I", "d_E", "#0"]),
    TOPOLOGY,
    silence_phones=[1],
    context_independent=[1],
    optional_silence=1,
    unknown_word=4,
    disambig=[6],
    word_boundaries=dict(zip(PHONES, ["nonword", "singleton", "begin", "internal", "end"])),
    phone_sets=[[phone] for phone in PHONES],
    roots=[Root(True, True, [phone]) for phone in PHONES],
    extra_questions=[],
)


def spoken(word, frames, rng, reordered=True):
    """A random alignment of a word, or of a pause for word 0."""
    moves = np.flatnonzero(np.isin(TRANSITIONS.phones, PRONUNCIATIONS[word]) & ~TRANSITIONS.is_self_loop)
    stays = rng.multinomial(frames - len(moves), np.ones(len(moves)) / len(moves))
    states = ([move] + [TRANSITIONS.self_loops[move]] * count for move, count in zip(moves, stays))
    return [int(each) for state in states for each in (state if reordered else state[::-1])]
