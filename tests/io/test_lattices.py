from pathlib import Path

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.lattice import Lattice
from dtk.io.lattices import LATTICE
from dtk.io.tables import read_table, write_table


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parse(lines):
    Path("typed").write_text("k\n" + "".join(f"{line}\n" for line in lines) + "\n")
    return dict(read_table("ark:typed", LATTICE))["k"]


def enumerate_paths(arcs, finals, state):
    """Arcs are (source, dest, word, graph cost, acoustic cost, transitions); finals are the last three."""
    if state in finals:
        yield (), *finals[state]
    for source, dest, word, graph, acoustic, transitions in arcs:
        if source == state:
            for rest in enumerate_paths(arcs, finals, dest):
                yield (
                    (word,) * bool(word) + rest[0],
                    graph + rest[1],
                    acoustic + rest[2],
                    transitions + rest[3],
                )


def paths_of(lattice):
    strings = map(tuple, np.split(lattice.transitions, lattice.offsets[1:-1]))
    columns = lattice.source, lattice.dest, lattice.word, lattice.graph_cost, lattice.acoustic_cost
    return sorted(enumerate_paths(list(zip(*columns, strings)), {lattice.num_nodes - 1: (0, 0, ())}, 0))


def random_lattice(seed):
    """Text and paths of a lattice with shuffled states, dead ends, unreachable states and final weights."""
    random = np.random.default_rng(seed)
    names, times = random.permutation(8), np.sort(random.integers(0, 6, 8))

    def weight(frames):
        return *random.integers(0, 3, 2), tuple(random.integers(1, 9, frames))

    def text(graph, acoustic, transitions):
        return f"{graph},{acoustic}," + "_".join(map(str, transitions))

    pairs = [(0, 1), *(sorted(random.choice(8, 2, replace=False)) for _ in range(12))]
    arcs = [(names[i], names[j], random.integers(3), *weight(times[j] - times[i])) for i, j in pairs]
    finals = {names[i]: weight(5 - times[i]) for i in random.choice(8, random.integers(4))}
    lines = [f"{arc[0]} {arc[1]} {arc[2]} {text(*arc[3:])}" for arc in arcs]
    lines += [f"{state} {text(*final)}" for state, final in finals.items()]
    return lines, sorted(enumerate_paths(arcs, finals, names[0]))


def test_random_lattices_keep_their_paths_and_gain_the_invariants():
    for seed in range(150):
        lines, paths = random_lattice(seed)
        lattice = parse(lines)
        assert paths_of(lattice) == paths
        assert (lattice.source < lattice.dest).all() and (np.diff(lattice.source) >= 0).all()
        assert (lattice.times[lattice.dest] - lattice.times[lattice.source] == lattice.lengths).all()
        if paths:
            assert set(lattice.source) == set(range(lattice.num_nodes - 1))
            assert set(lattice.dest) == set(range(1, lattice.num_nodes))
        else:
            assert (lattice.num_nodes, lattice.num_arcs) == (2, 0)
        for form in ("ark", "ark,t"):
            write_table(f"{form}:a", LATTICE, [("k", lattice)])
            assert paths_of(dict(read_table("ark:a", LATTICE))["k"]) == paths


@pytest.mark.parametrize("form", ["ark", "ark,t"])
@pytest.mark.parametrize("compact", ["true", "false"])
def test_kaldi_copies_lattices(kaldi, form, compact):
    cases = {f"k{seed}": random_lattice(seed) for seed in range(30)}
    write_table(f"{form}:a", LATTICE, ((key, parse(lines)) for key, (lines, _) in cases.items()))
    kaldi(f"lattice-copy --write-compact={compact} ark:a {form}:b")
    back = {key: paths_of(lattice) for key, lattice in read_table("ark:b", LATTICE)}
    assert back == {key: paths for key, (_, paths) in cases.items()}


def test_kaldis_real_lattices_survive(kaldi, shared):
    original = shared / "kaldi/an4/den.lat.gz"
    write_table("ark:a", LATTICE, read_table(f"ark:{original}", LATTICE))
    best = "lattice-to-nbest --n=3 --acoustic-scale=0.1 ark:- ark,t:-"
    assert kaldi(f"{best} < a").stdout == kaldi(f"gunzip -c '{original}' | {best}").stdout != ""


def test_an_alignment_is_a_lattice():
    write_table(
        "ark:a", LATTICE, [("k", Lattice.from_alignment([4, 5])), ("none", Lattice.from_alignment([]))]
    )
    assert [paths_of(each) for _, each in read_table("ark:a", LATTICE)] == [
        [((), 0, 0, (4, 5))],
        [((), 0, 0, ())],
    ]


def test_a_dead_end_longer_than_the_utterance_is_dropped():
    lattice = parse(["0 1 1 1,0,1", "0 1 2 2,0,2", "0 2 3 0,0,3_3_3", "0 1 4 Infinity,Infinity,", "1"])
    assert lattice.word.tolist() == [1, 2] and lattice.times.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["0 1 1", "1 0 1", "1"], "cycle"),
        (["0 0 1", "0"], "cycle"),
        (["0 1 1 0,0,1", "0 1 2 0,0,1_1", "1"], "number of frames"),
        (["0 1 1 nan,0,1", "1"], "NaN"),
        (["0 1 1 0,-inf,1", "1"], "minus infinity"),
        (["0 1 1 0,0,0", "1"], "out of range"),
        (["0 1 -1 0,0,1", "1"], "out of range"),
        (["0 9000000 1"], "cannot have"),
        (["0 1 red 0,0,1"], "expected an integer"),
    ],
)
def test_bad_lattices(lines, message):
    with pytest.raises(DtkError, match=f"typed: entry k: .*{message}"):
        parse(lines)
