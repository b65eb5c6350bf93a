"""The commands from a lexicon to graphs and alignments."""

import re
from dataclasses import fields, replace

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.graph.hclg import TransitionScales
from dtk.graph.preparation import LangSettings
from dtk.hmm.lang import Lang
from dtk.io.codecs import FEATURES, INTS, TOKENS
from dtk.io.fst import read_graph
from dtk.io.tables import read_table, write_table
from dtk.stages.graphs.compile_train_graphs import compile_train_graphs
from dtk.stages.graphs.estimate_prons import estimate_prons
from dtk.stages.graphs.make_graph import make_graph
from dtk.stages.graphs.make_phone_graph import make_phone_graph
from dtk.stages.graphs.prepare_lang import prepare_lang
from dtk.stages.ml.ali_to_phones import ali_to_phones
from dtk.stages.ml.align_equal import align_equal
from dtk.stages.ml.convert_ali import convert_ali
from dtk.stages.utterances import Job
from tests.graph.systems import tiny_system, write_system


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def aligned(tmp_path, monkeypatch):
    """A folder with lang, tree, mdl, text, graphs and ali."""
    monkeypatch.chdir(tmp_path)
    write_system(tmp_path, tiny_system(sil_prob=0.45))
    (tmp_path / "text").write_text("u1 a sea\r\nu2\tbe $(x) #0 $(x)\r\nu3 a a a\r\nshort sea\r\n")
    lengths = {"u1": 60, "u2": 70, "u3": 80, "short": 5}
    write_table(
        "ark:feats", FEATURES, ((key, np.zeros((size, 2), np.float32)) for key, size in lengths.items())
    )
    compile_train_graphs("lang", "tree", "mdl", "text", "ark:graphs", unknown_words=tmp_path / "unknown")
    align_equal("mdl", "ark:graphs", "ark:feats", "ark:ali")
    return tmp_path


def test_every_lang_setting_changes_the_folder_and_spares_other_files(tmp_path):
    (tmp_path / "lexicon").write_text("a AH0\nb B IY1\n[cough] NSN\n")
    (lang := tmp_path / "lang").mkdir()
    (lang / "notes").write_text("mine")
    prepare_lang(tmp_path / "lexicon", lang)
    before = contents(lang)
    changes = [False, True, 0, "pau", "", "", "SPN", 3, 1]
    for field, value in zip(fields(LangSettings), changes, strict=True):
        prepare_lang(tmp_path / "lexicon", lang, settings=replace(LangSettings(), **{field.name: value}))
        assert contents(lang) != before
        assert bool(Lang.read(lang).word_boundaries) == (field.name != "position_dependent_phones")
    assert (lang / "notes").read_text() == "mine"


def test_a_grammar_for_other_word_ids_is_pointed_out(tmp_path, caplog):
    (tmp_path / "G.fst").touch()
    for words, is_stale in ("b B\n", False), ("b B IY\n", False), ("a A\nb B\n", True):
        (tmp_path / "lexicon").write_text(words)
        prepare_lang(tmp_path / "lexicon", tmp_path)
        assert ("G.fst is for the old words.txt" in caplog.text) == is_stale


def test_a_title_in_the_lexicon_is_pointed_out(tmp_path, caplog):
    (tmp_path / "lexicon").write_text("My lexicon\n<unk> spn\n" + "".join(f"w{n} A B\n" for n in range(99)))
    prepare_lang(tmp_path / "lexicon", tmp_path / "lang")
    assert "1 phones occur only once, so check for typing errors: lexicon (in My)" in caplog.text


def test_unknown_words_are_listed_and_short_utterances_left_out(aligned, caplog):
    assert (aligned / "unknown").read_text() == "2 $(x)\n1 #0\n"
    assert {key: len(ids) for key, ids in read_table("ark:ali", INTS)} == {"u1": 60, "u2": 70, "u3": 80}
    messages = " ".join(record.getMessage() for record in caplog.get_records("setup"))
    assert "3 words, 2 distinct" in messages and "skipped short: too short" in messages


def test_shards_and_threads_give_the_same_graphs(aligned):
    parts = b""
    for index in (1, 2, 3):
        compile_train_graphs(
            "lang", "tree", "mdl", "text", "ark:part", job=Job(Shard(index, 3), num_threads=2)
        )
        parts += (aligned / "part").read_bytes()
    assert parts == (aligned / "graphs").read_bytes()


def test_mismatched_inputs_are_named_and_leave_nothing(aligned):
    lang, _, model = write_system(aligned / "other", tiny_system((1, 0), position_dependent_phones=False))
    (aligned / "twice").write_text("u a\nu a\n")
    for inputs, message in [
        ((lang, "tree", "mdl", "text"), "another lang folder"),
        ((lang, "tree", model, "text"), "do not belong together"),
        ((aligned, "tree", "mdl", "text"), "not a lang folder"),
        (("lang", "tree", "mdl", "twice"), "twice:2: duplicate key"),
    ]:
        with pytest.raises(DtkError, match=message):
            compile_train_graphs(*inputs, "ark:out")
    assert not (aligned / "out").exists()


def test_phones_as_names_frames_and_times(aligned):
    ali_to_phones("mdl", "ark:ali", "ark:names", lang=aligned / "lang")
    spoken = [name for name in dict(read_table("ark:names", TOKENS))["u1"] if name != "SIL"]
    assert spoken[1:] == ["z_B", "x_I", "z_E"]
    ali_to_phones("mdl", "ark:ali", "ark:frames", per_frame=True)
    assert len(dict(read_table("ark:frames", INTS))["u1"]) == 60
    ali_to_phones("mdl", "ark:ali", "ctm", ctm_output=True, frame_shift=0.02)
    rows = [line.split() for line in (aligned / "ctm").read_text().splitlines()]
    assert sum(float(row[3]) for row in rows if row[0] == "u1") == pytest.approx(1.2)


def test_each_option_changes_the_phone_graph(aligned):
    scales = [{"scales": TransitionScales(*pair)} for pair in ((0.5, 0.1), (1, 1))]
    made = set()
    for options in [{}, {"order": 3}, {"weigh_positions": True}, *scales]:
        make_phone_graph("lang", "tree", "mdl", "ark:ali", "den", **options)
        made.add((aligned / "den").read_bytes())
    assert len(made) == 5


def test_estimated_langs_keep_their_symbols_and_make_graphs(aligned):
    (aligned / "lang/G.fst").write_text("0 0 2 2 1\n0 0 3 3 1\n0 0 4 4 1\n0\n")
    made = {(aligned / "lang/L.fst").read_bytes()}
    for word_silence in (True, False):
        estimate_prons("lang", "mdl", "ark:ali", "text", "new", word_silence=word_silence)
        old, new = contents(aligned / "lang"), contents(aligned / "new")
        assert {name for name in old if old[name] != new[name]} == {"L.fst", "L_disambig.fst"}
        make_graph("new", "new/G.fst", "tree", "mdl", "HCLG.fst")
        assert set(read_graph("HCLG.fst").olabel.tolist()) == {0, 2, 3, 4}
        made.add(new["L.fst"])
    assert len(made) == 3


def test_kaldi_accepts_the_lexicons_and_agrees_on_phones_and_conversion(aligned, kaldi):
    estimate_prons("lang", "mdl", "ark:ali", "text", "new")
    for lang in ("lang", "new"):
        kaldi(f"fstdeterminizestar {lang}/L_disambig.fst > /dev/null")
    kaldi("gmm-init-mono --shared-phones=lang/phones/sets.int lang/topo 2 mono mono.tree")
    convert_ali("mdl", "mono", "mono.tree", "ark:ali", "ark:converted")
    ali_to_phones("mdl", "ark:ali", "ark:phones")
    kaldi("convert-ali mdl mono mono.tree ark:ali ark:- | cmp - converted")
    kaldi("ali-to-phones mdl ark:ali ark:- | cmp - phones")


def test_the_lang_folder_and_hclg_match_kaldis(tmp_path, shared):
    an4, lang = shared / "kaldi/an4", tmp_path / "lang"
    listed = (an4 / "lang/phones/align_lexicon.txt").read_text()
    (tmp_path / "lexicon").write_text(re.sub(r"(?m)^<eps>.*|^\S+ |_[BEIS]\b", "", listed))
    prepare_lang(tmp_path / "lexicon", lang)
    ours, theirs = contents(lang), contents(an4 / "lang")
    assert set(theirs) - set(ours) == {"G.fst"}
    assert Lang.read(lang).topology == Lang.read(an4 / "lang").topology
    for name in ours.keys() - {"topo", "L.fst", "L_disambig.fst"}:
        arrange = sorted if "align_lexicon" in name else list
        assert arrange(ours[name].split()) == arrange(theirs[name].split()), name
    make_graph(lang, an4 / "lang/G.fst", an4 / "tree", an4 / "final.mdl", tmp_path / "HCLG.fst")
    assert read_graph(tmp_path / "HCLG.fst").num_arcs <= read_graph(an4 / "HCLG.fst").num_arcs
