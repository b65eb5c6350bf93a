"""align and acc-ml on one-dimensional features."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.hmm.forced import BAUM_WELCH, Forcing
from dtk.io.codecs import FEATURES, INTS
from dtk.io.fst import GRAPH, write_graph
from dtk.io.stats import read_stats
from dtk.io.tables import read_table, write_table
from dtk.models.files import read_hmm
from dtk.stages.decoding.decode import decode
from dtk.stages.graphs.compile_train_graphs import compile_train_graphs
from dtk.stages.graphs.prepare_lang import prepare_lang
from dtk.stages.ml.acc_ali import acc_ali
from dtk.stages.ml.acc_ml import acc_ml
from dtk.stages.ml.align import align
from dtk.stages.ml.init_mono import init_mono
from dtk.stages.ml.sum_stats import sum_stats
from dtk.stages.ml.update_ml import update_ml
from dtk.stages.utterances import Job

UNPRUNED = {"forcing": Forcing(1e6, 0.0, 1.0, 1.0, 1.0), "lattice_beam": 1e6}
GRAPHS, FEATS = "ark:graphs", "ark:feats"


@pytest.fixture
def flat(tmp_path, monkeypatch):
    """A flat start in the current folder. `short` has five frames for nine states."""
    monkeypatch.chdir(tmp_path)
    rng, levels = np.random.default_rng(0), {"up": [0, 3, 6], "down": [9, 6, -3]}
    (tmp_path / "lexicon").write_text("up a b c\ndown d c e\n")
    texts = {f"u{number:02}": rng.choice(list(levels), 2) for number in range(20)}
    (tmp_path / "text").write_text(
        "short up\n" + "".join(f"{key} {' '.join(words)}\n" for key, words in texts.items())
    )
    means = {
        key: np.repeat([levels[word] for word in words], rng.integers(4, 9, 6))
        for key, words in texts.items()
    }
    write_table(FEATS, FEATURES, ((key, rng.normal(mean)[:, None]) for key, mean in means.items()))
    write_table("ark:short", FEATURES, [("short", np.ones((5, 1)))])
    prepare_lang(tmp_path / "lexicon", tmp_path / "lang")
    init_mono(tmp_path / "lang", FEATS, tmp_path)
    compile_train_graphs(tmp_path / "lang", "tree", "0.mdl", "text", GRAPHS)
    return tmp_path


def likelihoods(iterations):
    for number in range(iterations):
        acc_ml(f"{number}.mdl", GRAPHS, FEATS, "stats", **UNPRUNED)
        update_ml(f"{number}.mdl", "stats", f"{number + 1}.mdl")
        yield read_stats("stats").objective_per_frame


def test_em_never_lowers_the_likelihood(flat):
    values = list(likelihoods(12))
    assert all(after > before - 1e-6 for before, after in pairwise(values))
    assert values[-1] > values[0] + 0.5


def test_one_job_and_many_give_the_same_model(flat):
    list(likelihoods(2))
    for index in (1, 2, 3):
        acc_ml("1.mdl", GRAPHS, FEATS, f"part{index}", job=Job(Shard(index, 3), num_threads=2), **UNPRUNED)
    sum_stats("summed", "part1", "part2", "part3")
    update_ml("1.mdl", "summed", "sharded.mdl")
    np.testing.assert_allclose(
        read_hmm("sharded.mdl").mixtures.parameters, read_hmm("2.mdl").mixtures.parameters, 1e-5
    )


def test_baum_welch_on_the_best_path_alone_is_viterbi_training(flat):
    list(likelihoods(4))
    align("4.mdl", GRAPHS, FEATS, "ark:ali", forcing=UNPRUNED["forcing"])
    acc_ali("4.mdl", FEATS, "ark:ali", "viterbi")
    acc_ml("4.mdl", GRAPHS, FEATS, "best", lattice_beam=0.0)
    viterbi, best, summed = (read_stats(name).sides["ml"].components for name in ("viterbi", "best", "stats"))
    np.testing.assert_allclose(viterbi, best)
    assert not np.allclose(viterbi, summed)


def test_an_utterance_too_short_for_its_transcript_is_named(flat, caplog):
    with pytest.raises(DtkError, match="short: too short: it has 5 frames, and its transcript needs 9"):
        align("0.mdl", GRAPHS, "ark:short", "ark:ali")
    assert not (flat / "ali").exists()
    align("0.mdl", GRAPHS, "ark:cat short feats |", "ark:ali")
    assert len(list(read_table("ark:ali", INTS))) == 20 and "skipped short: too short" in caplog.text


def test_unusable_utterances_do_not_disturb_their_batch(flat, caplog):
    list(likelihoods(2))
    feats = list(read_table(FEATS, FEATURES))
    write_table("ark:fewer", FEATURES, feats[:5] + feats[7:])
    feats[5:7] = ("u05", feats[5][1] * np.nan), ("short", np.ones((5, 1))), ("u06", np.ones((0, 0)))
    write_table("ark:mixed", FEATURES, feats)
    for name in "fewer", "mixed":
        acc_ml("2.mdl", GRAPHS, f"ark:{name}", f"{name}.stats")
    assert (flat / "fewer.stats").read_bytes()[-999:] == (flat / "mixed.stats").read_bytes()[-999:]
    for message in "u05: frame 0 holds", "short: too short", "u06: it has no frames":
        assert f"skipped {message}" in caplog.text


def test_threads_keep_the_batches_in_order(flat):
    rng = np.random.default_rng(0)
    write_table(
        FEATS, FEATURES, ((f"u{n:02}", rng.normal(size=(16_000 // (1 + n % 4), 1))) for n in range(20))
    )
    for threads in 1, 3:
        align("0.mdl", GRAPHS, FEATS, f"ark:{threads}.ali", job=Job(num_threads=threads))
        acc_ali("0.mdl", FEATS, "ark:1.ali", f"{threads}.stats", job=Job(num_threads=threads))
    for kind in "ali", "stats":
        assert (flat / f"1.{kind}").read_bytes() == (flat / f"3.{kind}").read_bytes()


def test_a_graph_that_is_not_of_the_models_hmms_is_refused(flat):
    write_graph("HCLG.fst", dict(read_table(GRAPHS, GRAPH))["u00"])
    decode("0.mdl", "HCLG.fst", FEATS, "ark:words")
    (flat / "G.fst").write_text("0 0 1 1\n0 0 2 2\n0\n")
    with pytest.raises(DtkError, match=r"G\.fst with 0\.mdl: the graph's input labels do not follow"):
        decode("0.mdl", "G.fst", FEATS, "ark:words")


def test_each_option_changes_the_posteriors(flat):
    list(likelihoods(3))

    def counts(lattice_beam=8.0, **changes):
        forcing = replace(BAUM_WELCH, **changes)
        acc_ml("3.mdl", GRAPHS, FEATS, "stats", forcing=forcing, lattice_beam=lattice_beam)
        return read_stats("stats").sides["ml"].components

    usual = counts()
    for name in ("beam", "lattice_beam", "acoustic_scale", "transition_scale", "self_loop_scale"):
        assert not np.allclose(counts(**{name: 0.3}), usual), name


def test_the_retry_beam_rescues_an_utterance_and_max_skipped_lets_it_go(flat):
    list(likelihoods(6))
    (flat / "text").write_text("u00" + " up down" * 10)
    compile_train_graphs(flat / "lang", "tree", "0.mdl", "text", GRAPHS)
    write_table(FEATS, FEATURES, [("u00", np.zeros((400, 1)))])
    for retry_beam, aligned in (0, 0), (1e6, 1):
        align("6.mdl", GRAPHS, FEATS, "ark:ali", forcing=Forcing(1, retry_beam), job=Job(max_skipped=1))
        assert len(list(read_table("ark:ali", INTS))) == aligned
