import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from dtk.graph.dictionary import Odds
from dtk.graph.lexicon import lexicon_graph
from dtk.graph.training import GraphCompiler
from dtk.hmm.alignment import phone_segments, phone_windows
from dtk.hmm.topology import Topology, ergodic
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import Tree
from dtk.io.fst import GRAPH, graph_to_bytes
from dtk.io.tables import read_table
from tests.graph.systems import ENTRIES, SHAPES, paths, tiny_system, write_system


@pytest.mark.parametrize("shape", SHAPES)
def test_the_paths_are_the_pronunciations_in_context(shape):
    entries = [replace(ENTRIES[0], odds=Odds(1, 0.2, 1.5, 0.7)), *ENTRIES[1:]]
    system = tiny_system(shape, entries, num_sil_states=1, num_nonsil_states=1, sil_prob=0.4)
    lang, transitions = system.lang, system.transitions
    words = lang.word_ids(["a", "be", "a"])
    choices = [
        [item for item in system.lexicon.pronunciations.items() if item[0][0] == word] for word in words
    ]
    expected = {}
    for said, pauses in product(product(*choices), product((0, 1), repeat=4)):
        phones, weight = [lang.optional_silence] * pauses[0], 0.4 if pauses[0] else 0.6
        for ((_, spoken), odds), before, after in zip(said, pauses, pauses[1:]):
            phones += [*spoken, *[lang.optional_silence] * after]
            chance = odds.silence_after or 0.4
            weight *= odds.probability * (chance if after else 1 - chance)
            weight *= odds.after_silence if before else odds.after_speech
        pdfs = system.tree.pdfs(phone_windows(np.array(phones), *shape), [0] * len(phones))
        expected[tuple(zip(phones, pdfs.tolist()))] = weight
    graph = system.compiler.compile(words)
    found = paths(graph, 20, self_loops=False)
    assert graph.ilabel.all() and {spoken for _, spoken in found} == {tuple(words)}
    labelled = {
        tuple((transitions.phones[i], transitions.pdfs[i]) for i in ids): p for (ids, _), p in found.items()
    }
    assert labelled == pytest.approx(expected, rel=1e-5)


def test_a_batch_gives_each_transcript_its_own_graph():
    compiler = tiny_system().compiler
    transcripts = [[2, 3], [], [5, 5, 1], [4]]
    for words, graph in zip(transcripts, compiler.compile_all(transcripts), strict=True):
        assert graph_to_bytes(graph) == graph_to_bytes(compiler.compile(words))


def test_size_is_linear_in_the_transcript():
    compiler = tiny_system().compiler
    sizes = [compiler.compile([2, 5] * repeats).num_arcs for repeats in (500, 1500, 2500)]
    assert sizes[2] - sizes[1] == sizes[1] - sizes[0]


def test_an_ergodic_hmm_allows_every_state_sequence():
    system = tiny_system((1, 0), sil_prob=0)
    lang = replace(system.lang, topology=Topology(dict.fromkeys(system.lang.topology.phones, ergodic(3))))
    tree = Tree.monophone(lang.topology)
    transitions = Transitions.from_tree(lang.topology, tree)
    graph = GraphCompiler(lang, lexicon_graph(lang, system.lexicon), tree, transitions).compile([1])
    found = paths(graph, 3)
    assert len(found) == 3 + 9 + 27
    total = sum(p * math.exp(transitions.log_probs[list(ids)].sum()) for (ids, _), p in found.items())
    assert total == pytest.approx(1 - 0.75**3)
    assert all(len(phone_segments(transitions, np.array(ids)).phones) == 1 for ids, _ in found)


@pytest.mark.parametrize("shape", SHAPES)
def test_kaldi_compiles_the_same_paths(tmp_path, kaldi, shape):
    system = tiny_system(shape, num_nonsil_states=2)
    write_system(tmp_path, system)
    kaldi("echo u 2 3 | compile-train-graphs tree mdl lang/L.fst ark:- ark:graphs", cwd=tmp_path)
    [(_, theirs)] = read_table(f"ark:{tmp_path}/graphs", GRAPH)
    assert paths(system.compiler.compile([2, 3]), 11) == pytest.approx(paths(theirs, 11), rel=0.01)
