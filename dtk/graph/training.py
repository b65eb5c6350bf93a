"""Training graphs: every way of saying a transcript, built directly and without epsilons."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dtk.core.arrays import Array, offsets_of, spans
from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.graph.dictionary import MAX_PHONES
from dtk.graph.expansion import HmmExpander, add_context, add_self_loops, context_needs, tree_windows
from dtk.graph.network import Network, distinct, join
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import Tree


class GraphCompiler:
    """Compiles transcripts with the lexicon transducer L. The graphs have no transition probabilities."""

    def __init__(self, lang: Lang, lexicon: Graph, tree: Tree, transitions: Transitions) -> None:
        lang.check_model(transitions)
        self._expander = HmmExpander(tree, transitions)
        self._lang, self._tree, self._transitions = lang, tree, transitions
        self._needs = context_needs(tree, lang.topology.phones)
        self._lexicon = _without_epsilons(lexicon)
        if not np.isin(self._lexicon.ilabel, lang.topology.phones).all():
            raise DtkError("L.fst reads a phone that has no HMM")
        words, self._arcs = _arcs_by_word(self._lexicon)
        self._words, sizes = np.unique(words, return_counts=True)
        self._offsets = offsets_of(sizes)
        self._pronounced = set(self._words.tolist()) - {0}

    def compile(self, word_ids: Sequence[int]) -> Graph:
        return self.compile_all([word_ids])[0]

    def compile_all(self, transcripts: Sequence[Sequence[int]]) -> list[Graph]:
        """Far quicker than one at a time, best at a few thousand words a call."""
        if missing := {word for words in transcripts for word in words} - self._pronounced:
            raise DtkError(f"word {self._lang.words.name(min(missing))} has no pronunciation in L.fst")
        net, triphones = add_context(self._phone_network(transcripts), self._needs)
        net = self._expander.expand(net, tree_windows(self._tree, triphones))
        return add_self_loops(net, self._transitions).graphs()

    def _phone_network(self, transcripts: Sequence[Sequence[int]]) -> Network:
        """L composed with each transcript. A state is a number of words said and a state of L."""
        lexicon = self._lexicon
        said = np.array([word for words in transcripts for word in (0, *words)], int)
        firsts = offsets_of([len(words) + 1 for words in transcripts])
        places = np.searchsorted(self._words, said)
        sizes = np.where(self._words[places] == said, np.diff(self._offsets)[places], 0)
        net = lexicon.with_arcs(self._arcs[spans(self._offsets[places], sizes)])
        position, size = np.repeat(np.arange(len(said)), sizes), np.int64(lexicon.num_states)
        source, dest = (position - (net.olabel > 0)) * size + net.source, position * size + net.dest
        starts = firsts[:-1] * size + lexicon.starts
        states = distinct(np.append(dest, starts))
        position, lexicon_state = np.divmod(states, size)
        owner = np.searchsorted(firsts, position, side="right") - 1
        numbers = np.minimum(np.searchsorted(states, source), len(states) - 1)
        return replace(
            net,
            source=numbers,
            dest=np.searchsorted(states, dest),
            final=np.where(position == firsts[owner + 1] - 1, lexicon.final[lexicon_state], np.inf),
            starts=np.searchsorted(states, starts),
            owner=owner,
        ).with_arcs(np.flatnonzero(states[numbers] == source))


def _without_epsilons(lexicon: Graph) -> Network:
    """L with a new start and no epsilon input. Kaldi's L has it only at the start and after words."""
    if lexicon.start < 0 or not np.any(lexicon.olabel):
        raise DtkError("L.fst has no words")
    net = Network.of(lexicon)
    empty, spoken = net.with_arcs(net.ilabel == 0), net.with_arcs(net.ilabel != 0)
    if np.any(empty.olabel) or np.isin(empty.dest, empty.source).any():
        raise DtkError("L.fst has a word without phones, or two epsilon arcs in a row")
    arcs, skips = join(spoken.dest, empty.source, net.num_states)
    opening = empty.source == lexicon.start
    entries, entry_costs = np.append(empty.dest[opening], lexicon.start), np.append(empty.cost[opening], 0)
    onward = spoken.with_arcs(np.append(np.arange(len(spoken.dest)), arcs))
    onward.dest[len(spoken.dest) :] = empty.dest[skips]
    onward.cost[len(spoken.dest) :] += empty.cost[skips]
    entry, arcs = join(entries, onward.source, net.num_states)
    whole = onward.with_arcs(np.append(np.arange(len(onward.dest)), arcs))
    whole.source[len(onward.dest) :] = net.num_states
    whole.cost[len(onward.dest) :] += entry_costs[entry]
    final = np.append(net.final, np.inf)  # An utterance has at least one frame.
    return replace(whole, final=final, starts=np.array([net.num_states]), owner=np.zeros(len(final), int))


def _arcs_by_word(lexicon: Network) -> tuple[Array, Array]:
    """Sorted (word, arc) pairs: the arcs that write the word and those that follow, up to the next word.

    Word 0 has the arcs before the first word.
    """
    size = np.int64(len(lexicon.dest))
    wordless, worded = np.flatnonzero(lexicon.olabel == 0), np.flatnonzero(lexicon.olabel)
    following = Graph.from_arcs(
        lexicon.source[wordless], wordless, wordless, wordless, wordless, lexicon.final
    )
    found = [lexicon.olabel[worded] * size + worded]
    words, states = np.append(lexicon.olabel[worded], 0), np.append(lexicon.dest[worded], lexicon.starts)
    for _ in range(MAX_PHONES + 3):
        sizes = following.offsets[states + 1] - following.offsets[states]
        arcs = following.dest[spans(following.offsets[states], sizes)]
        if not len(arcs):
            words, arcs = np.divmod(distinct(np.concatenate(found)), size)
            return words, arcs
        found.append(distinct(np.repeat(words, sizes) * size + arcs))
        words, states = found[-1] // size, lexicon.dest[found[-1] % size]
    raise DtkError(f"L.fst has a loop without a word, or a word of more than {MAX_PHONES} phones")
