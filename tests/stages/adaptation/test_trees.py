import re

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.hmm.tree import read_tree
from dtk.hmm.tree_building import Growth
from dtk.io.codecs import FEATURES
from dtk.io.stats import Sums, write_sums
from dtk.io.tables import write_table
from dtk.models.files import read_hmm
from dtk.stages.adaptation._sums import read_tree_stats
from dtk.stages.adaptation.acc_tree import acc_tree
from dtk.stages.adaptation.build_tree import build_tree
from dtk.stages.ml.sum_stats import sum_stats
from dtk.stages.utterances import Job


@pytest.fixture(scope="module")
def stats(corpus, tmp_path_factory):
    name = str(tmp_path_factory.mktemp("tree") / "stats")
    acc_tree(*corpus.names, name, lang=corpus.lang)
    return name


def built(corpus, stats, folder, **keywords):
    build_tree(corpus.lang, stats, folder, **keywords)
    return read_tree(str(folder / "tree"))


def test_statistics_equal_a_frame_by_frame_sum(corpus, stats):
    transitions, expected = corpus.model.transitions, {}
    for key, alignment in corpus.alignments.items():
        begins = (transitions.hmm_states[alignment] == 0) & ~transitions.is_self_loop[alignment]
        phones = [0, *transitions.phones[alignment[begins]].tolist(), 0]
        for place, transition, x in zip(begins.cumsum(), alignment, corpus.feats[key].astype(float)):
            window = (-1, 1, -1) if phones[place] == 1 else phones[place - 1 : place + 2]
            event = (*window, transitions.pdf_classes[transition])
            expected[event] = expected.get(event, 0) + np.r_[x, x * x, 1]
    found = read_tree_stats(stats)
    assert list(map(tuple, found.events.tolist())) == sorted(expected)
    np.testing.assert_allclose(found.sums, [expected[event] for event in sorted(expected)], atol=1e-9)


def test_without_a_lang_silence_has_contexts(corpus, tmp_path):
    acc_tree(*corpus.names, str(tmp_path / "stats"))
    assert read_tree_stats(str(tmp_path / "stats")).events.min() == 0


def test_shards_give_the_same_tree_and_one_alone_is_refused(corpus, stats, tmp_path):
    parts = [str(tmp_path / f"{index}.stats") for index in (1, 2, 3)]
    for index, part in enumerate(parts, 1):
        acc_tree(*corpus.names, part, lang=corpus.lang, job=Job(Shard(index, 3), num_threads=2))
    sum_stats(str(tmp_path / "sum"), *parts)
    build_tree(corpus.lang, str(tmp_path / "sum"), tmp_path / "a")
    build_tree(corpus.lang, stats, tmp_path / "b")
    assert (tmp_path / "a/tree").read_bytes() == (tmp_path / "b/tree").read_bytes()
    with pytest.raises(DtkError, match="missing shard 2/3"):
        build_tree(corpus.lang, parts[0], tmp_path / "c")


def test_the_tree_finds_the_planted_context_effect(corpus, stats, tmp_path, caplog):
    tree = built(corpus, stats, tmp_path, growth=Growth(thresh=100), write_questions=True)
    means, _ = read_hmm(tmp_path / "0.mdl").gaussians()
    for phone in range(2, 8):
        pdfs = [tree.pdfs([[left, phone, 5]], [0])[0] for left in range(2, 8)]
        assert pdfs == [pdfs[0]] * 3 + [pdfs[-1]] * 3
        assert means[pdfs[0], 0] - means[pdfs[-1], 0] == pytest.approx(6, abs=1)
    assert tree.pdfs([[2, 1, 0]], [0])[0] == tree.pdfs([[7, 1, 0]], [0])[0]
    assert tree.num_pdfs == 3 + 6 * 4 + 1
    assert "no frames of g" in caplog.text
    assert "2 3 4" in (tmp_path / "questions.int").read_text().splitlines()


def test_each_setting_limits_the_tree(corpus, stats, tmp_path):
    def size(max_leaves=200, **growth):
        return built(corpus, stats, tmp_path, max_leaves=max_leaves, growth=Growth(**growth)).num_pdfs

    assert size(20, cluster_thresh=0) == 20
    assert size(thresh=1e9) == 8
    assert size(thresh=0, min_count=1e9, cluster_thresh=0) == 7 * 3 + 1
    assert size(thresh=0, min_count=5) < size(thresh=0, min_count=5, cluster_thresh=0) == 200
    with pytest.raises(DtkError, match="fewer than the tree's 8 roots"):
        size(7)


def test_bad_utterances_are_skipped_and_a_constant_feature_is_floored(corpus, tmp_path, caplog):
    feats = {key: np.c_[x, np.full(len(x), 7)].astype(np.float32) for key, x in corpus.feats.items()}
    feats["s0-00"][3, 0], feats["s0-01"] = np.nan, feats["s0-01"][1:]
    write_table(f"ark:{tmp_path}/feats", FEATURES, feats.items())
    acc_tree(corpus.names[0], f"ark:{tmp_path}/feats", corpus.names[2], str(tmp_path / "stats"))
    assert "skipped s0-00" in caplog.text and "skipped s0-01" in caplog.text
    assert built(corpus, str(tmp_path / "stats"), tmp_path).num_pdfs > 20
    assert read_hmm(tmp_path / "0.mdl").gaussians()[1].min() > 1e-4


@pytest.mark.parametrize(
    ("kind", "event", "cause"),
    [
        ("lda", [0, 1, 0, 0], "expected tree statistics"),
        ("tree", [0, 1, 0], "damaged"),
        ("tree", [0, 1e12, 0, 0], "damaged"),
        ("tree", [0, 30, 0, 0], "another lang folder"),
        ("tree", [], "no frames"),
    ],
)
def test_foreign_statistics_are_refused(corpus, tmp_path, kind, event, cause):
    write_sums(tmp_path / "stats", Sums(kind, "", {"rows/events": [event], "rows/sums": [[1, 2, 1]]}))
    with pytest.raises(DtkError, match=cause):
        build_tree(corpus.lang, str(tmp_path / "stats"), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_kaldi_gains_as_much_with_the_same_questions_and_uses_the_tree(
    corpus, stats, tmp_path, kaldi, caplog
):
    model, feats, alignments = corpus.names
    with caplog.at_level("INFO"):
        build_tree(corpus.lang, stats, tmp_path, max_leaves=60, growth=Growth(0, 0, 0), write_questions=True)
    lang = corpus.lang
    log = kaldi(
        f"acc-tree-stats --ci-phones=1 {model} {feats} {alignments} acc && "
        f"sed 's/^0 //' questions.int | compile-questions {lang}/topo - qst && "
        f"build-tree --verbose=1 --max-leaves=60 --thresh=0 --cluster-thresh=0 --round-num-leaves=false "
        f"acc {lang}/phones/roots.int qst {lang}/topo kaldi.tree && "
        f"convert-ali {model} 0.mdl tree {alignments} ark:- | gmm-acc-stats-ali 0.mdl {feats} ark:- ml.acc",
        cwd=tmp_path,
    ).stderr
    ours, theirs = re.search(r"gain (\S+)", caplog.text), re.search(r"like-impr = (\S+)", log)
    assert float(ours[1]) == pytest.approx(float(theirs[1]), abs=2e-4)
    assert "Done 48 files, 0 with errors" in log
