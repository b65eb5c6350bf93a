"""latgen, decode and align beside Kaldi's, with Kaldi's AN4 triphone model."""

import subprocess
import sys

import pytest

from dtk.infer.search import Beams
from dtk.io.codecs import INTS
from dtk.io.tables import read_table
from dtk.models.recogniser import Decoding
from dtk.stages.decoding.decode import decode
from dtk.stages.decoding.latgen import latgen
from dtk.stages.features.prepare_feats import prepare_feats
from dtk.stages.ml.align import align
from dtk.stages.utterances import Job
from dtk.steps.systems.make_features import make_features
from tests.conftest import ROOT

SEARCH = "--beam=13 --max-active=7000 --acoustic-scale=0.1"


@pytest.fixture(scope="module")
def an4(shared, tmp_path_factory):
    """A folder with Kaldi's files, the test set's features, and its transcripts as ids."""
    folder = tmp_path_factory.mktemp("an4")
    subprocess.run([sys.executable, ROOT / "egs/an4/prepare.py", shared / "corpora/an4", folder], check=True)
    for path in (shared / "kaldi/an4").iterdir():
        (folder / path.name).symlink_to(path)
    make_features(folder / "test")
    prepare_feats(f"scp:{folder}/test/feats.scp", f"ark:{folder}/feats", utt2spk=folder / "test/utt2spk")
    ids = dict(map(str.split, (folder / "lang/words.txt").read_text().splitlines()))
    lines = map(str.split, (folder / "test/text").read_text().splitlines())
    (folder / "ids").write_text("".join(f"{key} {' '.join(map(ids.get, words))}\n" for key, *words in lines))
    return folder


@pytest.fixture(autouse=True)
def inside(an4, monkeypatch):
    monkeypatch.chdir(an4)


def share_equal(ours, theirs):
    ours, theirs = (
        {key: ids.tolist() for key, ids in read_table(f"ark:{name}", INTS)} for name in (ours, theirs)
    )
    return sum(ours.get(key) == ids for key, ids in theirs.items()) / len(theirs)


def test_lattices_match_kaldis_in_best_path_oracle_and_size(an4, kaldi):
    latgen("final.mdl", "HCLG.fst", "ark:feats", "ark:ours.lat")
    kaldi(
        f"gmm-latgen-faster {SEARCH} --lattice-beam=7 --allow-partial "
        "final.mdl HCLG.fst ark:feats ark:theirs.lat"
    )
    oracles = []
    for name in ("ours", "theirs"):
        kaldi(f"lattice-best-path --acoustic-scale=0.1 ark:{name}.lat ark:{name}.words")
        line = kaldi(
            f"lattice-oracle ark:{name}.lat ark:ids ark,t:oracle && compute-wer ark:ids ark:oracle"
        ).stdout
        oracles.append(float(line.split()[1]))
    assert share_equal("ours.words", "theirs.words") >= 0.98
    assert abs(oracles[0] - oracles[1]) <= 0.2
    assert (an4 / "ours.lat").stat().st_size <= 2 * (an4 / "theirs.lat").stat().st_size


def test_best_paths_match_kaldis(kaldi):
    decode("final.mdl", "HCLG.fst", "ark:feats", "ark:ours.words", alignments="ark:ours.ali")
    kaldi(f"gmm-decode-faster {SEARCH} final.mdl HCLG.fst ark:feats ark:theirs.words ark:theirs.ali")
    assert share_equal("ours.words", "theirs.words") >= 0.98
    assert share_equal("ours.ali", "theirs.ali") >= 0.95


def test_alignments_match_kaldis_on_its_graphs(kaldi):
    kaldi(
        "compile-train-graphs tree final.mdl lang/L.fst ark:ids ark:graphs &&"
        "gmm-align-compiled --beam=10 --retry-beam=40 "
        "--acoustic-scale=0.1 --self-loop-scale=0.1 final.mdl ark:graphs ark:feats ark:theirs.ali"
    )
    align("final.mdl", "ark:graphs", "ark:feats", "ark:ours.ali")
    assert share_equal("ours.ali", "theirs.ali") >= 0.98
    kaldi("ali-to-phones final.mdl ark:ours.ali ark:/dev/null")


def test_threads_and_options(an4):
    def lattices(**options):
        latgen("final.mdl", "HCLG.fst", "ark:feats", "ark:out.lat", **options)
        return (an4 / "out.lat").read_bytes()

    usual = lattices()
    assert lattices(job=Job(num_threads=2)) == usual
    assert len(lattices(lattice_beam=3.0)) < len(usual) < len(lattices(determinize_lattice=False))
    assert lattices(decoding=Decoding(Beams(), acoustic_scale=0.07)) != usual
