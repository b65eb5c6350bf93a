import numpy as np
import pytest

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.hmm.alignment import convert_alignment, phone_segments
from dtk.hmm.equal_alignment import equal_alignment
from tests.graph.systems import paths, tiny_system


def test_an_equal_alignment_is_an_even_path_of_the_graph():
    system = tiny_system(sil_prob=0)
    graph = system.compiler.compile(system.lang.word_ids(["a", "a"]))
    allowed = {ids for ids, _ in paths(graph, 9)}
    found = {tuple(equal_alignment(graph, system.transitions, 9, seed).tolist()) for seed in range(20)}
    assert len(found) > 1 and found <= allowed
    segments = phone_segments(system.transitions, equal_alignment(graph, system.transitions, 60))
    assert segments.starts.tolist() == [0, 30] and segments.lengths.tolist() == [30, 30]


def test_the_shortest_path_is_found_and_anything_shorter_is_named():
    system = tiny_system()
    graph = system.compiler.compile(system.lang.word_ids(["sea"] * 20))
    assert len(equal_alignment(graph, system.transitions, 180)) == 180
    with pytest.raises(UnusableUtterance, match="too short: it has 179 frames, and its transcript needs 180"):
        equal_alignment(graph, system.transitions, 179)


def test_phones_are_found_in_both_orders_and_nonsense_is_refused():
    transitions = tiny_system((1, 0), num_nonsil_states=1).transitions
    loop, leave = np.flatnonzero(transitions.phones == 6)
    for alignment in ([leave, loop, loop, leave], [loop, loop, leave, leave]):
        assert phone_segments(transitions, np.array(alignment)).lengths.tolist() == [3, 1]
    for alignment in ([], [0], [10**6], [loop], [leave, loop + 2], [2, leave]):
        with pytest.raises(UnusableUtterance):
            phone_segments(transitions, np.array(alignment, int))


def test_conversion_gives_the_same_path_in_the_new_graph():
    mono, tri = (tiny_system(shape, num_nonsil_states=2) for shape in ((1, 0), (3, 1)))
    words = mono.lang.word_ids(["a", "be", "a"])
    allowed = {ids for ids, _ in paths(tri.compiler.compile(words), 11)}
    for seed in range(10):
        old = equal_alignment(mono.compiler.compile(words), mono.transitions, 11, seed)
        new = convert_alignment(mono.transitions, tri.transitions, tri.tree, old)
        assert tuple(new.tolist()) in allowed
        np.testing.assert_array_equal(
            convert_alignment(tri.transitions, mono.transitions, mono.tree, new), old
        )
    other = tiny_system(num_sil_states=3, num_nonsil_states=1)
    with pytest.raises(DtkError):
        convert_alignment(mono.transitions, other.transitions, other.tree, old)
