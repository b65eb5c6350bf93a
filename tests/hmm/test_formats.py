"""Topologies, trees and transition models, in memory and in Kaldi's files."""

import contextlib

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.hmm.topology import (
    HmmState,
    Topology,
    ergodic,
    left_to_right,
    read_topology,
    silence_hmm,
    write_topology,
)
from dtk.hmm.transitions import Transitions, read_transitions
from dtk.hmm.tree import Split, Table, Tree, read_tree, write_tree
from dtk.io.stream import writing
from tests.graph.systems import tiny_system

MIXED = Topology({1: silence_hmm(5), 2: left_to_right(3), 4: ergodic(3)})


def write_transitions(path, transitions, binary=True):
    with writing(path, binary) as writer:
        transitions.write(writer)


@pytest.mark.parametrize("binary", [True, False])
def test_files_round_trip(tmp_path, binary):
    system = tiny_system()
    write_tree(tmp_path / "tree", system.tree, binary)
    write_transitions(tmp_path / "mdl", system.transitions, binary)
    read = read_transitions(tmp_path / "mdl")
    rebuilt = Transitions.from_tree(read.topology, read_tree(tmp_path / "tree"))
    for other in (read, rebuilt):
        np.testing.assert_array_equal(other.triples, system.transitions.triples)
        np.testing.assert_allclose(other.log_probs, system.transitions.log_probs, rtol=1e-6)


def test_lookup_of_many_agrees_with_walking_the_tree():
    system, rng = tiny_system(), np.random.default_rng(0)
    windows, classes = rng.integers(0, 25, (500, 3)), rng.integers(0, 6, 500)

    def walk(node, event):
        if isinstance(node, Split):
            return walk(node.yes if event[node.key] in node.values else node.no, event)
        if isinstance(node, Table):
            return walk(node.children[event[node.key]], event) if event[node.key] < len(node.children) else -1
        return -1 if node is None else node

    expected = [walk(system.tree.root, [*window, each]) for window, each in zip(windows, classes)]
    assert system.tree.pdfs(windows, classes).tolist() == expected
    assert min(expected) == -1 < 20 < max(expected)


def test_costs_scale_staying_and_choosing_apart():
    transitions = Transitions.from_tree(MIXED, Tree.monophone(MIXED))
    np.testing.assert_allclose(transitions.costs(), -transitions.log_probs, atol=1e-12)
    costs = transitions.costs(transition_scale=2, self_loop_scale=0.1)
    np.testing.assert_allclose(costs[1:3], [0.1 * np.log(4), 0.1 * np.log(4 / 3) + 2 * np.log(3)])


@pytest.mark.parametrize(
    "hmm",
    [
        (HmmState(),),
        (HmmState(1, ((1, 1.0),)), HmmState()),
        (HmmState(0, ((0, 1.0),)), HmmState()),
        (HmmState(0, ((2, 1.0),)), HmmState()),
        (HmmState(0, ((1, 0.0),)), HmmState()),
    ],
)
def test_a_broken_hmm_is_refused(hmm):
    with pytest.raises(DtkError, match="HMM of phone 7"):
        Topology({7: hmm})


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("kind", ["tree", "model"])
def test_damaged_files_give_an_error_or_a_usable_object(tmp_path, kind, binary):
    system, path, rng = (
        tiny_system(position_dependent_phones=False),
        tmp_path / kind,
        np.random.default_rng(1),
    )
    write_tree(path, system.tree, binary) if kind == "tree" else write_transitions(
        path, system.transitions, binary
    )
    whole = path.read_bytes()
    read = read_tree if kind == "tree" else read_transitions
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] = rng.choice([0, 1, 45, 57, 127, 255, rng.integers(256)])
        path.write_bytes(damaged)
        with contextlib.suppress(DtkError):
            found = read(path)
            found.pdfs([[1] * found.width], [0]) if kind == "tree" else found.costs()
    for size in range(0, len(whole) - 3, 29):
        path.write_bytes(whole[:size])
        with pytest.raises(DtkError, match=kind):
            read(path)


def test_kaldi_builds_the_same_monophone_model(tmp_path, kaldi):
    write_topology(tmp_path / "topo", MIXED)
    kaldi("gmm-init-mono topo 2 mdl tree", cwd=tmp_path)
    ours = Transitions.from_tree(read_topology(tmp_path / "topo"), Tree.monophone(MIXED))
    theirs = read_transitions(tmp_path / "mdl")
    np.testing.assert_array_equal(ours.triples, theirs.triples)
    np.testing.assert_allclose(ours.log_probs, theirs.log_probs, rtol=1e-6)
    np.testing.assert_array_equal(Transitions.from_tree(MIXED, read_tree(tmp_path / "tree")).pdfs, ours.pdfs)


@pytest.mark.parametrize("binary", [True, False])
def test_real_files_survive_dtk_and_kaldi_byte_for_byte(tmp_path, kaldi, shared, binary):
    folder = shared / "kaldi/an4"
    tree, transitions = read_tree(folder / "tree"), read_transitions(folder / "final.mdl")
    np.testing.assert_array_equal(
        Transitions.from_tree(transitions.topology, tree).triples, transitions.triples
    )
    write_tree(tmp_path / "tree", tree, binary)
    write_transitions(tmp_path / "mdl", transitions, binary)
    kaldi("copy-tree tree tree2 && copy-transition-model --binary=true mdl mdl2", cwd=tmp_path)
    assert (tmp_path / "tree2").read_bytes() == (folder / "tree").read_bytes()
    np.testing.assert_array_equal(read_transitions(tmp_path / "mdl2").log_probs, transitions.log_probs)
