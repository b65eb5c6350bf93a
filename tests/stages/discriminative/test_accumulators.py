import logging
from pathlib import Path

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.criteria.on_graphs import CRITERIA as LATTICE_FREE
from dtk.criteria.on_lattices import CRITERIA
from dtk.criteria.settings import CriterionSettings
from dtk.hmm.tree import write_tree
from dtk.io.codecs import FEATURES, INTS
from dtk.io.lattices import LATTICE
from dtk.io.stats import read_stats
from dtk.io.tables import read_table, write_table
from dtk.models.files import read_model, write_model
from dtk.stages.discriminative.acc_disc import acc_disc
from dtk.stages.discriminative.acc_lattice_free import acc_lattice_free
from dtk.stages.graphs.compile_train_graphs import compile_train_graphs
from dtk.stages.graphs.make_phone_graph import make_phone_graph
from dtk.stages.utterances import Job
from dtk.update.ebw import Ebw, ebw_update
from tests.criteria.toy import Toy, alignment_of
from tests.update.toy import gaussian_hmm


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("system")
    toy, rng = Toy(folder), np.random.default_rng(0)
    means = rng.normal(size=(toy.transitions.num_pdfs, 2))
    write_model(f"{folder}/0.mdl", gaussian_hmm(toy.transitions, means, np.ones_like(means)))
    write_tree(folder / "tree", toy.tree)
    problems = {f"u{seed:02}": toy.problem(seed, missing=seed < 2) for seed in range(12)}
    alignments = {key: alignment_of(problem.reference) for key, problem in problems.items()}
    feats = {key: rng.normal(means[toy.labels.pdfs[ids]], 2) for key, ids in alignments.items()}
    write_table(f"ark:{folder}/feats.ark", FEATURES, feats.items())
    write_table(f"ark:{folder}/ali.ark", INTS, alignments.items())
    write_table(f"ark:{folder}/lat.ark", LATTICE, ((key, each.lattice) for key, each in problems.items()))
    names = toy.lang.words.names
    lines = (
        [key, *(names[p.word] for p in each.reference if p.word), "\n"] for key, each in problems.items()
    )
    (folder / "text").write_text("".join(map(" ".join, lines)))
    system = toy.folder, f"{folder}/tree", f"{folder}/0.mdl"
    compile_train_graphs(*system, folder / "text", f"ark:{folder}/graphs.ark")
    make_phone_graph(*system, f"ark:{folder}/ali.ark", f"{folder}/den.fst")
    return folder


@pytest.fixture
def here(folder, monkeypatch):
    monkeypatch.chdir(folder)


def accumulate(stage, settings, model="0.mdl", references=None, **keywords):
    references = references or ("ark:graphs.ark" if settings.numerator == "graph" else "ark:ali.ark")
    denominator = "ark:lat.ark" if stage is acc_disc else "den.fst"
    keywords = {"lang": Path("lang")} | keywords
    stage(model, "ark:feats.ark", references, denominator, "out.stats", settings=settings, **keywords)
    return read_stats("out.stats")


@pytest.mark.parametrize("numerator", ["alignment", "graph"])
@pytest.mark.parametrize(
    ("stage", "name"),
    [(acc_disc, name) for name in CRITERIA] + [(acc_lattice_free, name) for name in LATTICE_FREE],
)
def test_a_large_d_grows_the_objective(here, stage, name, numerator):
    settings = CriterionSettings(name, numerator=numerator)
    keywords = {"lattice_model" if stage is acc_disc else "align_model": "0.mdl"}
    before = accumulate(stage, settings, **keywords)
    assert before.totals["scaled_frames"] == pytest.approx(0.1 * before.totals["frames"])
    for flags in ["m", "v"] + ["t"] * (stage is acc_disc):
        large = Ebw(tau=3000, weight_tau=3000, update_flags=flags)
        write_model("1.mdl", ebw_update(read_model("0.mdl"), before, large))
        assert (
            accumulate(stage, settings, "1.mdl", **keywords).totals["objective"] > before.totals["objective"]
        )


@pytest.mark.parametrize("stage", [acc_disc, acc_lattice_free])
def test_shards_add_up(here, stage):
    whole = accumulate(stage, CriterionSettings())
    first, second = (accumulate(stage, CriterionSettings(), job=Job(Shard(k, 2), 2)) for k in (1, 2))
    assert (first + second).totals == pytest.approx(whole.totals)
    for side, counts in (first + second).sides.items():
        assert np.allclose(counts.components, whole.sides[side].components, atol=1e-4)


def test_lattice_free_statistics_say_nothing_about_transitions(here):
    sides = accumulate(acc_lattice_free, CriterionSettings()).sides
    assert sides["ml"].transitions.any() and not (
        sides["num"].transitions.any() or sides["den"].transitions.any()
    )


@pytest.mark.parametrize("name", ["mmi", "bmmi", "mce", "sentence", "smbr", "mpfe"])
def test_these_need_no_lang(here, name):
    assert accumulate(acc_disc, CriterionSettings(name), lang=None).sides["den"].occupancy.sum() > 0


def test_missing_references_are_reported(here, dtk):
    result = dtk(
        "acc-disc", "--drop-frames", "0.mdl", "ark:feats.ark", "ark:ali.ark", "ark:lat.ark", "cli.stats"
    )
    assert "2 of 12 denominators lacked the reference; dropped" in result.stderr
    assert read_stats("cli.stats").totals["objective"] < 0


@pytest.mark.parametrize("stage", [acc_disc, acc_lattice_free])
def test_bad_alignments_are_skipped_by_name(here, stage, caplog):
    alignments = dict(read_table("ark:ali.ark", INTS))
    del alignments["u03"]
    alignments["u04"], alignments["u05"] = alignments["u04"][1:], alignments["u05"] + 10**6
    write_table("ark:bad.ark", INTS, alignments.items())
    with caplog.at_level(logging.WARNING):
        assert accumulate(stage, CriterionSettings(), references="ark:bad.ark").totals["utterances"] == 9
    for message in "u03: no entry", "u04: its alignment has 23 frames", "u05: the alignment is for another":
        assert message in caplog.text


@pytest.mark.parametrize("option", [{"criterion": "mpe"}, {"criterion": "mwe"}, {"silence_weight": 0}])
def test_these_need_a_lang(here, option):
    with pytest.raises(DtkError, match="needs --lang"):
        accumulate(acc_disc, CriterionSettings(**option), lang=None)


@pytest.mark.parametrize("option", [{"acoustic_scale": 0}, {"slope": np.inf}, {"boost": -1}, {"n_best": -1}])
def test_impossible_settings_are_refused(option):
    with pytest.raises(DtkError, match="must be finite"):
        CriterionSettings(**option)


def test_one_update_moves_the_means_as_kaldis_does(kaldi, shared, tmp_path, monkeypatch):
    """On Kaldi's model, lattices and alignments, with features drawn from that model."""
    monkeypatch.chdir(tmp_path)
    name, rng = str(shared / "kaldi/an4/final.mdl"), np.random.default_rng(0)
    (tmp_path / "an4").symlink_to(shared / "kaldi/an4")
    model, ali, lattices = read_model(name), "ark:gunzip -c an4/ali.gz|", "ark:gunzip -c an4/den.lat.gz|"
    pdfs = model.transitions.pdfs
    feats = ((key, model.mixtures.sample(pdfs[ids], rng)) for key, ids in read_table(ali, INTS))
    write_table("ark:feats.ark", FEATURES, feats)
    kaldi(
        f"gmm-rescore-lattice an4/final.mdl '{lattices}' ark:feats.ark ark:- |"
        "lattice-to-post --acoustic-scale=0.01 ark:- ark:- |"
        f"""sum-post --merge=true --scale1=-1 ark:- "ark:ali-to-post '{ali}' ark:- |" ark:- |"""
        "gmm-acc-stats2 an4/final.mdl ark:feats.ark ark,s,cs:- num.acc den.acc &&"
        "gmm-est-gaussians-ebw --tau=400 an4/final.mdl num.acc den.acc kaldi.mdl"
    )
    acc_disc(name, "ark:feats.ark", ali, lattices, "stats", settings=CriterionSettings(acoustic_scale=0.01))
    updated = read_model("kaldi.mdl"), ebw_update(model, read_stats("stats"), Ebw(tau=400))
    steps = [(each.gaussians()[0] - model.gaussians()[0]).ravel() for each in updated]
    assert np.corrcoef(steps)[0, 1] > 0.98


def test_stored_alignments_replace_the_graphs_best_paths(here):
    settings = CriterionSettings("bmmi", boost=1.0, numerator="graph")
    own, stored = (accumulate(acc_lattice_free, settings, alignments=each) for each in (None, "ark:ali.ark"))
    assert own.totals["objective"] != stored.totals["objective"]
    assert np.allclose(own.sides["ml"].components, stored.sides["ml"].components)
    with pytest.raises(DtkError, match="--alignments must be given only with --numerator=graph"):
        accumulate(acc_lattice_free, CriterionSettings(), alignments="ark:ali.ark")


def test_min_post_samples_the_denominator(here):
    exact, sampled = (
        accumulate(acc_lattice_free, CriterionSettings(), min_post=least).sides["den"].occupancy
        for least in (0, 0.2)
    )
    assert not np.allclose(exact, sampled) and sampled.sum() == pytest.approx(exact.sum(), rel=0.1)
