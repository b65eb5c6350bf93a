import shutil
from dataclasses import replace

import numpy as np
import pytest

import dtk
from dtk.core.errors import DtkError
from dtk.io.codecs import FEATURES
from dtk.io.tables import read_table
from dtk.models.files import read_hmm
from dtk.stages.graphs.compile_lm import compile_lm
from dtk.stages.graphs.make_graph import make_graph
from dtk.steps.disc_training import Discrimination
from dtk.steps.recordings.import_kaldi import import_kaldi
from dtk.steps.recordings.train_kaldi import train_kaldi
from dtk.steps.system import System

BRIEFLY = Discrimination(ascent=replace(Discrimination().ascent, num_iters=1))


def as_kaldi_keeps_it(system, folder):
    folder.mkdir()
    for name in ("final.mdl", "tree", "final.mat", "final.alimdl"):
        if (system / name).exists():
            (folder / name).symlink_to(system / name)
    context = System.read(system).pipeline.left_context
    (folder / "cmvn_opts").write_text("\n")
    (folder / "splice_opts").write_text(f"--left-context={context} --right-context={context}\n")
    return folder


@pytest.mark.parametrize("kind", ["tri", "lda", "sat"])
def test_kaldi_decodes_with_the_result(exp, kaldi, tmp_path, kind):
    parent, lang, data = (
        as_kaldi_keeps_it(exp / kind, tmp_path / "kaldi"),
        exp / "data/lang",
        tmp_path / "data",
    )
    shutil.copytree(exp / "data/held", data)
    kaldi(
        "extract-segments scp:wav.scp segments ark:- | compute-mfcc-feats --use-energy=false ark:- ark:- |"
        f"copy-feats --compress=true ark:- ark,scp:{data}/raw.ark,feats.scp &&"
        "compute-cmvn-stats --spk2utt=ark:spk2utt scp:feats.scp ark:cmvn.ark",
        cwd=data,
    )
    train_kaldi(data, lang, parent, out := tmp_path / "out", settings=BRIEFLY)
    assert read_hmm(out / "final.mdl").fingerprint != read_hmm(parent / "final.mdl").fingerprint

    compile_lm(lang, str(exp / "data/all/lm.arpa"), str(out / "G.fst"))
    make_graph(lang, *map(str, (out / "G.fst", parent / "tree", parent / "final.mdl", out / "HCLG.fst")))
    lda = "splice-feats $(cat splice_opts) ark:- ark:- | transform-feats final.mat"
    lines = [
        f"apply-cmvn $(cat cmvn_opts) --utt2spk=ark:{data}/utt2spk ark:{data}/cmvn.ark scp:{data}/feats.scp"
        f" ark:- | {'add-deltas' if kind == 'tri' else lda} ark:- ark:{'plain' if kind == 'sat' else 'feats'}"
    ]
    if kind == "sat":
        lines += [
            "gmm-latgen-faster final.alimdl HCLG.fst ark:plain ark:- | lattice-to-post --acoustic-scale=0.1"
            " ark:- ark:- | gmm-post-to-gpost final.alimdl ark:plain ark:- ark:- |"
            f"gmm-est-fmllr-gpost --spk2utt=ark:{data}/spk2utt fmllr.mdl ark:plain ark:- ark:trans",
            f"transform-feats --utt2spk=ark:{data}/utt2spk ark:trans ark:plain ark:feats",
        ]
    lines.append("gmm-latgen-faster final.mdl HCLG.fst ark:feats ark:lat ark,t:-")
    names = System.read(out).lang.joinpath("words.txt").read_text().split()[::2]
    rows = map(str.split, kaldi(" && ".join(lines), cwd=out).stdout.splitlines())
    (out / "hyp").write_text(
        "".join(" ".join([key, *(names[int(n)] for n in ids)]) + "\n" for key, *ids in rows)
    )
    assert float(kaldi(f"compute-wer --text ark:{data}/text ark:hyp", cwd=out).stdout.split()[1]) < 30


def test_option_files_give_the_features_that_kaldi_makes(exp, kaldi, tmp_path):
    parent, feats = as_kaldi_keeps_it(exp / "tri", tmp_path / "kaldi"), f"scp:{exp}/data/held/feats.scp"
    (parent / "cmvn_opts").write_text("--norm-vars=true\n")
    (parent / "delta_opts").write_text("--delta-window=3\n")
    import_kaldi(exp / "data/lang", parent, tmp_path / "model")
    kaldi(
        f"compute-cmvn-stats {feats} ark:cmvn && apply-cmvn $(cat cmvn_opts) ark:cmvn {feats} ark:- |"
        "add-deltas $(cat delta_opts) ark:- ark:feats",
        cwd=parent,
    )
    raw, theirs = (dict(read_table(name, FEATURES)) for name in (feats, f"ark:{parent}/feats"))
    ours = System.read(tmp_path / "model").pipeline.apply(raw[min(raw)])
    np.testing.assert_allclose(ours, theirs[min(raw)], atol=1e-3)


def test_an_imported_system_aligns_as_the_original_does(home, exp, tmp_path):
    import_kaldi(exp / "data/lang", as_kaldi_keeps_it(exp / "sat", tmp_path / "kaldi"), tmp_path / "model")
    inputs = home / "recordings/anna/1.wav", (home / "recordings/anna/1.txt").read_text()
    assert dtk.load(tmp_path / "model").align(*inputs) == dtk.load(exp / "sat").align(*inputs)


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("cmvn_opts", "--skip-dims=0", "cmvn_opts:1: dtk does not have the option --skip-dims"),
        ("delta_opts", "--delta-order=x", "not a usable setting"),
        ("online_cmvn", "", "online CMVN"),
        ("trans.1", "", "no final.alimdl"),
    ],
)
def test_other_features_are_refused(exp, tmp_path, name, text, message):
    (as_kaldi_keeps_it(exp / "tri", tmp_path / "kaldi") / name).write_text(text)
    with pytest.raises(DtkError, match=message):
        import_kaldi(exp / "data/lang", tmp_path / "kaldi", tmp_path / "model")
