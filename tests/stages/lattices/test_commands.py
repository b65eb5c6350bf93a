import json
import logging
from xml.etree import ElementTree

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.io.codecs import INTS
from dtk.io.lattices import LATTICE
from dtk.io.stream import writing
from dtk.io.tables import read_table, write_table
from dtk.lattice.scales import Scales
from dtk.stages.decoding.score_lattices import score_lattices
from dtk.stages.lattices.lattice_best_path import lattice_best_path
from dtk.stages.lattices.lattice_combine import lattice_combine
from dtk.stages.lattices.lattice_determinize import lattice_determinize
from dtk.stages.lattices.lattice_draw import lattice_draw
from dtk.stages.lattices.lattice_lmrescore import lattice_lmrescore
from dtk.stages.lattices.lattice_mbr import lattice_mbr
from dtk.stages.lattices.lattice_nbest import lattice_nbest
from dtk.stages.lattices.lattice_oracle import lattice_oracle
from dtk.stages.lattices.lattice_prune import lattice_prune
from dtk.stages.lattices.lattice_split import lattice_split
from dtk.stages.lattices.lattice_to_ctm import lattice_to_ctm
from dtk.stages.utterances import Job
from tests.lattice.examples import hypotheses, lattice_of, random_lattice
from tests.lattice.tiny_system import LANG, TRANSITIONS, spoken

RNG = np.random.default_rng(0)


def choices(*slots):
    """Ten frames for each slot of (word, graph cost, acoustic cost). Other symbols are spoken as word 1."""
    return lattice_of(
        (node, node + 1, word, graph, acoustic, spoken(word if word < 4 else 1, 10, RNG))
        for node, slot in enumerate(slots)
        for word, graph, acoustic in slot
    )


def sentences(*weighted):
    """A path for each (two words, probability)."""
    firsts = [(0, k, a, -np.log(p), 0, spoken(a, 10, RNG)) for k, ((a, _), p) in enumerate(weighted, 1)]
    seconds = [(k, 4, b, 0, 0, spoken(b, 10, RNG)) for k, ((_, b), _) in enumerate(weighted, 1)]
    return lattice_of(firsts + seconds)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """u1 is right from LM weight 12 and penalty 0.5; u2 is right only by minimum Bayes risk."""
    monkeypatch.chdir(tmp_path)
    LANG.write(tmp_path / "lang")
    with writing("model") as writer:
        TRANSITIONS.write(writer)
    lattices = {
        "u1": choices(
            [(0, 0, 0)], [(1, 0, 11.5), (2, 1, 0)], [(3, 0, 0), (0, 0.3, 0)], [(4, 0, 0)], [(5, 0, 0)]
        ),
        "u2": sentences(((1, 2), 0.4), ((3, 1), 0.35), ((3, 3), 0.25)),
    }
    write_table("ark:lat", LATTICE, lattices.items())
    (tmp_path / "text").write_text("u1 a\nu2 cat be\n")


def words(name):
    return {key: value.tolist() for key, value in read_table(f"ark:{name}", INTS)}


def lattices(name):
    return dict(read_table(f"ark:{name}", LATTICE))


def test_each_scale_changes_the_best_path():
    for scales, expected in (
        (Scales(), [2, 3]),
        (Scales(acoustic_scale=0.05), [1, 3]),
        (Scales(lm_scale=2), [1, 3]),
        (Scales(word_ins_penalty=0.5), [2]),
    ):
        lattice_best_path("ark:lat", "ark:words", "ark:ali", scales=scales)
        assert words("words")["u1"] == [*expected, 4, 5]
        assert len(words("ali")["u1"]) == 50


def test_n_best_prune_and_split():
    lattice_nbest("ark:lat", "ark:out", "ark:words", n=2)
    assert list(lattices("out")) == ["u1-1", "u1-2", "u2-1", "u2-2"] and words("words")["u2-2"] == [3, 1]
    lattice_prune("ark:lat", "ark:out", beam=0.2)
    assert [each.words for each in hypotheses(lattices("out")["u2"])] == [(1, 2), (3, 1)]
    for unit in ("word", "phone"):
        lattice_split("lang", "model", "ark:out", "ark:split", unit=unit)
        assert (lattices("split")["u2"].lengths.min() == 10) == (unit == "word")


def test_determinize_reports_a_narrowed_beam(caplog):
    write_table("ark:raw", LATTICE, [("dense", random_lattice(0, nodes=60))])
    lattice_determinize("ark:raw", "ark:out", beam=2)
    assert "narrowed" not in caplog.text
    lattice_determinize("ark:raw", "ark:out", beam=30, max_mem=0)
    assert "dense: the beam was narrowed" in caplog.text


def test_combination_weights_decide():
    write_table("ark:other", LATTICE, [("u2", choices([(2, 9, 9)], [(1, 9, 9)]))])
    for weights, expected in (("", [2, 1]), ("99,1", [3, 2])):
        lattice_combine("ark:lat", "ark:other", "ark:both", lat_weights=weights)
        lattice_mbr("ark:both", "ark:words")
        assert words("words") == {"u1": [2, 3, 4, 5], "u2": expected}


def test_the_sweep_finds_the_best_setting(tmp_path):
    score_lattices("lang", "ark:lat", "text", "out")
    counts = {"errors": 1, "total": 3, "percent": 33.33, "ins": 0, "del": 0, "sub": 1}
    assert json.loads((tmp_path / "out/score.json").read_text()) == counts | {"lm_weight": 12, "penalty": 0.5}
    assert (tmp_path / "out/hyp.txt").read_text() == "u1 a\nu2 a be\n"
    sweep = np.genfromtxt("out/sweep.tsv", names=True)
    assert len(sweep) == 42
    assert np.array_equal(sweep["errors"], 1 + (sweep["lm_weight"] < 12) + (sweep["penalty"] == 0))
    score_lattices("lang", "ark:lat", "text", "out", mbr=True, lm_weights="15", penalties="1")
    assert (tmp_path / "out/hyp.txt").read_text() == "u1 a\nu2 cat be\n"
    assert len((tmp_path / "out/sweep.tsv").read_text().splitlines()) == 2


def test_missing_lattices_are_deletions_and_markers_in_the_references_count(tmp_path, caplog):
    (tmp_path / "text").write_text("u1 a [noise]\nu3 be be be\n")
    with caplog.at_level(logging.INFO):
        score_lattices("lang", "ark:lat", "text", "out")
    assert "[ 3 / 5, 0 ins, 3 del, 0 sub ]" in caplog.text
    assert "u3, have no lattice" in caplog.text and "u2, have no reference" in caplog.text
    assert np.genfromtxt("out/sweep.tsv", names=True)["del"].tolist() == [3] * 42


def test_oracle(dtk, tmp_path, capsys):
    assert dtk("lattice-oracle", "lang", "ark:lat", "text", "hyp").stdout.startswith("%WER 33.33 [ 1 / 3,")
    assert (tmp_path / "hyp").read_text().startswith("u1 a\n")
    lattice_oracle("lang", "ark:lat", "text", job=Job(shard=Shard(1, 2)))
    assert " / 3" not in capsys.readouterr().out


def test_an_empty_shard_has_no_errors(tmp_path, capsys):
    lattice_oracle("lang", "ark:lat", "text", job=(job := Job(shard=Shard(1, 50))))
    score_lattices("lang", "ark:lat", "text", "out", job=job)
    assert "[ 0 / 0," in capsys.readouterr().out and not (tmp_path / "out/hyp.txt").read_text()


def test_ctm(tmp_path):
    lattice_to_ctm("lang", "model", "ark:lat", "ctm", decode_mbr=False)
    assert (tmp_path / "ctm").read_text().splitlines() == [
        "u1 1 0.100 0.100 be 0.537",
        "u1 1 0.200 0.100 cat 0.574",
        "u2 1 0.000 0.100 a 0.400",
        "u2 1 0.100 0.100 be 0.400",
    ]
    (tmp_path / "segments").write_text("u1 rec 60 61\nu2 rec 9 10\n")
    lattice_to_ctm("lang", "model", "ark:lat", "ctm", segments="segments", frame_shift=0.03, channel="A")
    lines = (tmp_path / "ctm").read_text().splitlines()
    assert lines[0] == "rec A 9.000 0.300 cat 0.600" and lines[2] == "rec A 60.300 0.300 be 0.537"


def test_a_drawing_keeps_words_as_text(tmp_path):
    (tmp_path / "odd").write_text('<eps> 0\n<b>&"$(x) 1\n=1 2\n\x01 3\n')
    for max_arcs, arcs in ((60, 6), (1, 2)):
        lattice_draw("ark:lat", "u2", "svg", words="odd", max_arcs=max_arcs)
        picture = ElementTree.parse("svg")
        assert len(picture.findall("{*}path")) == arcs
        assert any(each.text.startswith('<b>&"$(x) ') for each in picture.findall("{*}text"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lattice_nbest("ark:lat", "ark:out", n=0), "--n"),
        (lambda: lattice_prune("ark:lat", "ark:out", beam=-1), "--beam"),
        (lambda: Scales(acoustic_scale=np.inf), "--acoustic-scale"),
        (lambda: lattice_lmrescore("ark:lat", "text", "ark:out"), "text"),
        (lambda: lattice_combine("ark:lat", "ark:out"), "at least two"),
        (lambda: lattice_combine("ark:lat", "ark:lat", "ark:out", lat_weights="1"), "2 positive"),
        (lambda: lattice_draw("ark:lat", "u9", "out"), "u9"),
        (lambda: lattice_to_ctm("lang", "model", "ark:lat", "out", frame_shift=10), "seconds"),
        (lambda: score_lattices("lang", "ark:lat", "text", "out", lm_weights="7..9"), "list of numbers"),
        (lambda: score_lattices("lang", "ark:lat", "text", "out", lm_weights="0"), "above 0"),
        (lambda: score_lattices("lang", "ark:lat", "lang/words.txt", "out"), "none of its 2 lattices"),
    ],
)
def test_bad_input_leaves_no_output(tmp_path, call, message):
    with pytest.raises(DtkError, match=message):
        call()
    assert not (tmp_path / "out").exists()
