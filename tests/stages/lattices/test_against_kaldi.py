"""Each lattice command beside Kaldi's, on lattices that Kaldi makes here with its AN4 system."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from dtk.core.weights import Weights
from dtk.io.codecs import FEATURES, INTS, POSTERIOR, VECTOR
from dtk.io.lattices import LATTICE
from dtk.io.symbols import Symbols
from dtk.io.tables import read_table, write_table
from dtk.lattice.paths import alignment_of, n_best, words_of
from dtk.lattice.scales import Scales
from dtk.models.files import read_hmm
from dtk.stages.decoding.score_lattices import score_lattices
from dtk.stages.lattices.lattice_best_path import lattice_best_path
from dtk.stages.lattices.lattice_combine import lattice_combine
from dtk.stages.lattices.lattice_determinize import lattice_determinize
from dtk.stages.lattices.lattice_lmrescore import lattice_lmrescore
from dtk.stages.lattices.lattice_mbr import lattice_mbr
from dtk.stages.lattices.lattice_nbest import lattice_nbest
from dtk.stages.lattices.lattice_oracle import lattice_oracle
from dtk.stages.lattices.lattice_prune import lattice_prune
from dtk.stages.lattices.lattice_rescore import lattice_rescore
from dtk.stages.lattices.lattice_scale import lattice_scale
from dtk.stages.lattices.lattice_split import lattice_split
from dtk.stages.lattices.lattice_to_ctm import lattice_to_ctm
from dtk.stages.lattices.lattice_to_post import lattice_to_post

MODEL, LANG, SCALE = "an4/final.mdl", "an4/lang", "--acoustic-scale=0.1"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, kaldi, shared):
    """The features blur the Gaussians along a dozen alignments, so that the lattices are rich."""
    folder = tmp_path_factory.mktemp("lattices")
    (folder / "an4").symlink_to(shared / "kaldi/an4")
    model, rng = read_hmm(folder / MODEL), np.random.default_rng(0)
    scores = model.score(np.zeros((1, 39), np.float32))
    linear, quadratic = np.split(scores.rows[scores.offsets[:-1], :-1], 2, axis=1)
    means, deviations = -0.5 * linear / quadratic, np.sqrt(-0.5 / quadratic)
    feats = {}
    for key, alignment in list(read_table(f"ark:{folder}/an4/ali.gz", INTS))[::80]:
        pdfs = scores.pdfs[alignment]
        feats[key] = np.float32(0.5 * means[pdfs] + 0.5 * deviations[pdfs] * rng.normal(size=(len(pdfs), 39)))
    write_table(f"ark:{folder}/feats", FEATURES, feats.items())
    kaldi(
        f"gmm-latgen-faster --acoustic-scale=0.03 --beam=12 --lattice-beam=4 --determinize-lattice=false "
        f"{MODEL} an4/HCLG.fst ark:feats ark:raw && "
        f"lattice-determinize-phone-pruned --acoustic-scale=0.03 --beam=4 {MODEL} ark:raw ark:lat && "
        "lattice-best-path --acoustic-scale=0.3 --word-symbol-table=an4/lang/words.txt ark:lat ark:best",
        cwd=folder,
    )
    words = Symbols.read(folder / LANG / "words.txt")
    lines = (" ".join([key, *words.decode(ids[::-1])]) for key, ids in read_table(f"ark:{folder}/best", INTS))
    (folder / "text").write_text("\n".join(lines) + "\n")
    write_table(
        f"ark:{folder}/ref", INTS, ((key, ids[::-1]) for key, ids in table(folder / "best", INTS).items())
    )
    assert sum(each.num_arcs for each in table(folder / "lat").values()) > 300
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def table(name, codec=LATTICE):
    return dict(read_table(f"ark:{name}", codec))


def assert_same_arrays(ours, theirs, codec=INTS):
    ours, theirs = table(ours, codec), table(theirs, codec)
    assert list(ours) == list(theirs)
    for key in ours:
        np.testing.assert_allclose(ours[key], theirs[key], atol=2e-3)


def assert_same_best_paths(scale=0.1):
    """Kaldi's best paths must be among dtk's, and the other way round; ties may be in any order."""
    ours, theirs = table("ours"), table("theirs")
    assert list(ours) == list(theirs)

    def listed(lattice, n):
        return {
            (*words_of(lattice, path), 0, *alignment_of(lattice, path)): (
                lattice.graph_cost[path].sum(),
                scale * lattice.acoustic_cost[path].sum(),
            )
            for path in n_best(lattice, lattice.costs(scale), n)
        }

    for key in ours:
        for few, many in ((ours, theirs), (theirs, ours)):
            known = listed(many[key], 30)
            for path, costs in listed(few[key], 5).items():
                assert known[path] == pytest.approx(costs, abs=0.02)


def test_determinize():
    lattice_determinize("ark:raw", "ark:ours", acoustic_scale=0.03, beam=4)
    shutil.copy("lat", "theirs")
    assert_same_best_paths(0.03)
    assert Path("ours").stat().st_size < 1.2 * Path("theirs").stat().st_size


def test_oracle(kaldi, capsys):
    lattice_oracle(LANG, "ark:lat", "text")
    log = kaldi("lattice-oracle ark:lat ark:ref ark:/dev/null").stderr
    assert re.search(r"Overall %WER.*(\[ \d+ / \d+)", log)[1] + "," in capsys.readouterr().out


def test_best_path_and_n_best(kaldi):
    lattice_best_path("ark:lat", "ark:words", "ark:ali")
    kaldi(f"lattice-best-path {SCALE} ark:lat ark:their-words ark:their-ali")
    assert_same_arrays("words", "their-words")
    assert_same_arrays("ali", "their-ali")
    lattice_nbest("ark:lat", "ark:ours", n=3)
    kaldi(f"lattice-to-nbest {SCALE} --n=3 ark:lat ark:theirs")
    assert_same_best_paths()


def test_prune_and_scale(kaldi):
    lattice_prune("ark:lat", "ark:ours", beam=2)
    kaldi(f"lattice-prune {SCALE} --beam=2 ark:lat ark:theirs")
    assert [each.num_arcs for each in table("ours").values()] == [
        e.num_arcs for e in table("theirs").values()
    ]
    lattice_scale("ark:lat", "ark:ours", scales=Scales(0.2, 2, 1))
    kaldi(
        "lattice-scale --acoustic-scale=0.2 --lm-scale=2 ark:lat ark:- | "
        "lattice-add-penalty --word-ins-penalty=1 ark:- ark:theirs"
    )
    assert_same_best_paths(1)


def test_rescoring(kaldi):
    write_table(
        "ark:shifted", FEATURES, ((key, each + 0.1) for key, each in table("feats", FEATURES).items())
    )
    lattice_rescore(MODEL, "ark:lat", "ark:shifted", "ark:ours")
    kaldi(f"gmm-rescore-lattice {MODEL} ark:lat ark:shifted ark:theirs")
    assert_same_best_paths()
    lattice_lmrescore("ark:lat", f"{LANG}/G.fst", "ark:ours", lm_scale=-0.5)
    kaldi(
        "lattice-lmrescore --lm-scale=-0.5 ark:lat "
        f"'fstproject --project_type=output {LANG}/G.fst |' ark:theirs"
    )
    assert_same_best_paths()


def test_posteriors(kaldi):
    lattice_to_post("ark:lat", "ark:ours")
    kaldi(f"lattice-to-post {SCALE} ark:lat ark:theirs")
    for ours, theirs in zip(
        table("ours", POSTERIOR).values(), table("theirs", POSTERIOR).values(), strict=True
    ):
        difference = Weights.joined([ours, theirs.scaled(-1)])
        cells = np.unique([difference.frame, difference.transition], axis=1, return_inverse=True)[1]
        assert np.abs(np.bincount(cells, difference.value)).max() < 2e-3


def test_mbr_and_combination(kaldi):
    lattice_mbr("ark:lat", "ark:ours")
    kaldi(f"lattice-mbr-decode {SCALE} ark:lat ark:theirs")
    assert_same_arrays("ours", "theirs")
    lattice_scale("ark:lat", "ark:other", scales=Scales(2, 1, -1))
    lattice_combine("ark:lat", "ark:other", "ark:both", lat_weights="0.3,0.7")
    lattice_mbr("ark:both", "ark:ours")
    kaldi(
        f"lattice-combine {SCALE} --lat-weights=0.3:0.7 ark:lat ark:other ark:- | "
        "lattice-mbr-decode ark:- ark:theirs"
    )
    assert_same_arrays("ours", "theirs")


def test_words_times_and_confidences(kaldi):
    lattice_split(LANG, MODEL, "ark:lat", "ark:ours")
    kaldi(f"lattice-align-words {LANG}/phones/word_boundary.int {MODEL} ark:lat ark:theirs")
    assert_same_best_paths()
    kaldi(f"lattice-to-ctm-conf {SCALE} --confidence-digits=3 ark:theirs theirs.ctm")
    lattice_to_ctm(LANG, MODEL, "ark:lat", "ours.ctm")
    ours, theirs = (np.loadtxt(f"{name}.ctm", usecols=(2, 3, 5)) for name in ("ours", "theirs"))
    assert np.mean(np.abs(ours - theirs) < 0.015) > 0.95
    lattice_mbr("ark:ours", "ark:words", "ark:confidences")
    np.testing.assert_allclose(
        np.concatenate(list(table("confidences", VECTOR).values())), ours[:, 2], atol=2e-3
    )


def test_the_sweep_equals_kaldis_scoring(kaldi):
    score_lattices(LANG, "ark:lat", "text", "sweep", lm_weights="7,20", penalties="0,1")
    for row in np.genfromtxt("sweep/sweep.tsv", names=True, dtype=int):
        printed = kaldi(
            f"lattice-scale --inv-acoustic-scale={row['lm_weight']} ark:lat ark:- | "
            f"lattice-add-penalty --word-ins-penalty={row['penalty']} ark:- ark:- | "
            "lattice-best-path ark:- ark,t:- | "
            "compute-wer --text 'ark:copy-int-vector ark:ref ark,t:- |' ark:-"
        ).stdout
        assert f"[ {row['errors']} / {row['total']}, {row['ins']} ins, {row['del']} del" in printed


@pytest.mark.skipif(not shutil.which("sctk"), reason="NIST's sctk is not installed")
def test_sclite_accepts_the_ctm_and_agrees():
    lines = [line.partition(" ") for line in Path("text").read_text().splitlines()]
    Path("segments").write_text(
        "".join(f"{key} rec {20 * k} {20 * k + 19}\n" for k, (key, _, _) in enumerate(lines))
    )
    Path("stm").write_text(
        "".join(f"rec 1 s {20 * k} {20 * k + 19} {line[2]}\n" for k, line in enumerate(lines))
    )
    lattice_to_ctm(LANG, MODEL, "ark:lat", "ctm", segments="segments", decode_mbr=False)
    command = ["sctk", "sclite", "-r", "stm", "stm", "-h", "ctm", "ctm", "-o", "rsum", "stdout"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    counts = re.search(r"\| Sum +\|(.*)", printed)[1].replace("|", " ").split()
    score_lattices(LANG, "ark:lat", "text", "fixed", lm_weights="10", penalties="0")
    row = np.genfromtxt("fixed/sweep.tsv", names=True)
    assert (int(counts[1]), int(counts[6])) == (row["total"], row["errors"])
