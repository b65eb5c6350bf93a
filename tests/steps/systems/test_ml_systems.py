"""From a flat start to speaker adaptation, and Kaldi's view of the results."""

import filecmp
import shutil

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.infer.search import Beams
from dtk.io.files import read_json
from dtk.models.files import read_hmm
from dtk.models.recogniser import Decoding
from dtk.stages.decoding.decode import decode
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment
from dtk.steps.ml_training import Size
from dtk.steps.recognition import Listener, Recognition, decoding_graph
from dtk.steps.system import System
from dtk.steps.systems.evaluate import evaluate
from dtk.steps.systems.tabulate import tabulate
from dtk.steps.systems.train_lda import train_lda
from dtk.steps.systems.train_mono import train_mono
from dtk.steps.systems.train_prons import train_prons
from dtk.steps.systems.train_sat import train_sat
from dtk.steps.systems.train_tri import train_tri
from dtk.steps.workbench import Workbench

SIZE = Size(num_leaves=150, num_gauss=300, num_iters=7)


@pytest.fixture(scope="module")
def systems(trained):
    train_tri(trained / "fit", trained / "mono", trained / "tri", size=SIZE)
    train_lda(trained / "fit", trained / "tri", trained / "lda", size=SIZE, context=2, dim=24)
    train_sat(trained / "fit", trained / "lda", trained / "sat", size=SIZE)
    return trained


def score(folder, name, out, **options):
    evaluate(folder / name, folder / "lm.arpa", folder / "held", out, **options)
    return read_json(out / "score.json")


def test_every_system_recognises_new_speakers_and_the_table_agrees(systems, tmp_path, capsys):
    scores = {name: score(systems, name, tmp_path / name) for name in ("mono", "tri", "lda", "sat")}
    assert all(each["percent"] < 45 for each in scores.values())
    assert scores["sat"]["errors"] < scores["lda"]["errors"]
    tabulate(tmp_path / "results.tsv", *(f"{name}={tmp_path / name}" for name in scores))
    rows = [
        f"{name}\t{each['errors']}\t{each['total']}\t{each['percent']:.2f}" for name, each in scores.items()
    ]
    assert (tmp_path / "results.tsv").read_text().splitlines() == ["system\terrors\ttotal\tpercent", *rows]
    assert "sat" in capsys.readouterr().out


def test_sizes_and_dimensions_are_as_asked(systems):
    model = read_hmm(systems / "lda/final.mdl")
    assert model.dim == 24
    assert read_hmm(systems / "mono/final.mdl").mixtures.num_pdfs < model.mixtures.num_pdfs <= 150
    assert 250 < model.mixtures.num_components <= 300


def test_a_model_folder_can_be_moved_and_given_a_fixed_lm_weight(systems, tmp_path):
    shutil.copytree(systems / "sat", tmp_path / "moved", ignore=shutil.ignore_patterns("log", ".journal"))
    (tmp_path / "chosen.json").write_text('{"lm_weight": 9, "penalty": 0.25}')
    found = score(
        systems, tmp_path / "moved", tmp_path / "out", weights_from=tmp_path / "chosen.json", mbr=True
    )
    assert (found["lm_weight"], found["penalty"]) == (9, 0.25)


def test_threads_do_not_change_the_model(trained, tmp_path):
    train_mono(trained / "fit", trained / "lang", tmp_path, num_iters=12, cluster=Cluster(nj=1))
    assert (tmp_path / "final.mdl").read_bytes() == (trained / "mono/final.mdl").read_bytes()


def test_a_folder_of_another_kind_of_system_is_not_mixed_into(systems, tmp_path):
    np.savetxt(tmp_path / "final.mat", np.eye(2))
    with pytest.raises(DtkError, match=r"final\.mat belongs to another kind of system"):
        train_tri(systems / "fit", systems / "mono", tmp_path, size=Size(100, 100, 1))
    assert not (tmp_path / "final.mdl").exists()


@pytest.mark.parametrize("name", ["tri", "sat"])
def test_kaldi_decodes_with_the_tree_model_and_transforms(systems, kaldi, tmp_path, name):
    system, held = System.read(systems / name), systems / "held"
    with Experiment(tmp_path) as run:
        bench = Workbench(run, held)
        graph = decoding_graph(bench, system, systems / "lm.arpa", "HCLG.fst")
        feats = Listener(bench, system, graph, Recognition()).feats
    decode(str(system.model), str(graph), feats, f"ark,t:{tmp_path}/ours", decoding=Decoding(Beams(20.0)))
    stages = "add-deltas ark:- ark:-"
    if name == "sat":
        stages = (
            f"splice-feats --left-context=2 --right-context=2 ark:- ark:- |"
            f"transform-feats {system.transform} ark:- ark:- |"
            f"transform-feats --utt2spk=ark:{held}/utt2spk scp:work/adapted2-trans.scp ark:- ark:-"
        )
    kaldi(
        f"tree-info {system.tree} &&"
        f"compute-cmvn-stats --spk2utt=ark:{held}/spk2utt scp:{held}/feats.scp ark:cmvn &&"
        f"apply-cmvn --utt2spk=ark:{held}/utt2spk ark:cmvn scp:{held}/feats.scp ark:- | {stages} |"
        f"gmm-decode-faster --beam=20 --acoustic-scale=0.1 {system.model} {graph} ark:- ark,t:theirs",
        cwd=tmp_path,
    )
    assert (tmp_path / "ours").read_text().split() == (tmp_path / "theirs").read_text().split()


def test_pronunciation_probabilities_change_the_lexicon_alone(systems, tmp_path):
    train_prons(systems / "fit", systems / "sat", tmp_path)
    names = ["final.mdl", "final.alimdl", "final.mat", "lang/words.txt", "lang/L.fst"]
    assert filecmp.cmpfiles(systems / "sat", tmp_path, names, shallow=False)[:2] == (names[:4], names[4:])


@pytest.mark.parametrize("option", ["num_iters", "num_gauss"])
def test_monophones_of_a_negative_size_are_refused(trained, tmp_path, option):
    with pytest.raises(DtkError, match=option.replace("_", "-")):
        train_mono(trained / "fit", trained / "lang", tmp_path, **{option: -1})
