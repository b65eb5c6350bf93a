"""Every command that takes --shard, with more jobs than utterances."""

import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

from dtk.cli import catalogue
from dtk.cli.main import program
from dtk.core.options import keyword_defaults
from dtk.io.stats import read_sums, summed

COUNT = 7
PREPARATION = """synthesise-corpus --speakers=2 --utterances=2 --snr=25 .
make-features train
prepare-lang lexicon.txt lang
train-mono --num-iters=6 --num-gauss=80 --nj=1 train lang mono
prepare-feats --utt2spk=train/utt2spk scp:train/feats.scp ark,scp:feats.ark,feats.scp
compile-train-graphs lang mono/tree MODEL train/text ark:graphs
align MODEL ark:graphs FEATS ark:ali
train-lm --order=1 --lang=lang train/text arpa
compile-lm lang arpa G.fst
make-graph lang G.fst mono/tree MODEL HCLG.fst
make-phone-graph lang mono/tree MODEL ark:ali den.fst
latgen MODEL HCLG.fst FEATS ark:lat
train-codebook --num-symbols=4 FEATS book
init-memm MODEL ark:ali memm
acc-augmented MODEL FEATS ark:ali ark:lat caug.stats
update-augmented MODEL caug.stats caug
train-classifier --num-states=2 --criterion=ml FEATS train/utt2spk classifier
compute-score-space classifier FEATS ark:vectors"""

# The shards' outputs, end to end, have the lines of one job's. OUT/hyp.txt stands for a folder.
LINES = """copy-table FEATS ark,t:OUT
compute-cmvn-stats --utt2spk=train/utt2spk FEATS ark,t:OUT
compute-fbank scp:train/wav.scp ark,t:OUT
compute-mfcc scp:train/wav.scp ark,t:OUT
copy-feats FEATS ark,t:OUT
prepare-feats --utt2spk=train/utt2spk scp:train/feats.scp ark,t:OUT
quantise-feats book FEATS ark,t:OUT
compile-train-graphs lang mono/tree MODEL train/text ark,t:OUT
ali-to-phones --ctm-output MODEL ark:ali OUT
align MODEL ark:graphs FEATS ark,t:OUT
align-equal MODEL ark:graphs FEATS ark,t:OUT
convert-ali MODEL MODEL mono/tree ark:ali ark,t:OUT
ali-to-post ark:ali ark,t:OUT
est-fmllr --utt2spk=train/utt2spk MODEL FEATS ark:ali ark,t:OUT
decode MODEL HCLG.fst FEATS ark,t:OUT
latgen MODEL HCLG.fst FEATS ark,t:OUT
score-lattices --lm-weights=10 --penalties=0 lang ark:lat train/text OUT
lattice-best-path ark:lat ark,t:OUT
lattice-combine ark:lat ark:lat ark,t:OUT
lattice-determinize ark:lat ark,t:OUT
lattice-lmrescore ark:lat G.fst ark,t:OUT
lattice-mbr ark:lat ark,t:OUT
lattice-nbest ark:lat ark,t:OUT
lattice-oracle lang ark:lat train/text OUT
lattice-prune ark:lat ark,t:OUT
lattice-rescore MODEL ark:lat FEATS ark,t:OUT
lattice-scale ark:lat ark,t:OUT
lattice-split lang MODEL ark:lat ark,t:OUT
lattice-to-ctm lang MODEL ark:lat OUT
lattice-to-post ark:lat ark,t:OUT
lattice-augment MODEL caug ark:lat FEATS ark,t:OUT
classify --labels=train/utt2spk classifier FEATS OUT"""
# Matrix products round differently in other batches, so only the keys are compared.
KEYS = """compute-score-space classifier FEATS ark,t:OUT
compute-gram --table ark:vectors ark:vectors ark,t:OUT"""
SUMS = """acc-ali MODEL FEATS ark:ali OUT
acc-ml MODEL ark:graphs FEATS OUT
acc-alignment-model MODEL FEATS FEATS ark:ali OUT
acc-lda MODEL FEATS ark:ali OUT
acc-mllt MODEL FEATS ark:ali OUT
acc-tree MODEL FEATS ark:ali OUT
acc-disc MODEL FEATS ark:ali ark:lat OUT
acc-lattice-free --min-post=0 MODEL FEATS ark:ali den.fst OUT
acc-search MODEL FEATS ark:graphs HCLG.fst OUT
acc-classifier classifier FEATS train/utt2spk OUT
acc-memm memm FEATS ark:ali OUT
acc-augmented MODEL FEATS ark:ali ark:lat OUT
acc-whitening ark:vectors OUT"""
# These make one result that nothing joins, so for them a shard is a sample of the data.
SAMPLING = {"estimate-prons", "make-phone-graph"}


def run(line, *options):
    name, *words = line.replace("MODEL", "mono/final.mdl").replace("FEATS", "scp:feats.scp").split()
    program.main([name, *options, *words], standalone_mode=False)


@pytest.fixture(scope="module", autouse=True)
def prepared(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("shards")):
        for line in PREPARATION.splitlines():
            run(line)
        yield


def outputs(line):
    """That of one job, and those of the shards."""
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    run(line.replace("OUT", "out/whole"))
    for index in range(1, COUNT + 1):
        run(line.replace("OUT", f"out/{index}"), f"--shard={index}/{COUNT}")
    return Path("out/whole"), [Path(f"out/{index}") for index in range(1, COUNT + 1)]


def name_of(line):
    return line.split()[0]


@pytest.mark.parametrize("line", f"{LINES}\n{KEYS}".splitlines(), ids=name_of)
def test_the_shards_hold_what_one_job_writes(line):
    def lines(path):
        found = (path / "hyp.txt" if path.is_dir() else path).read_text().splitlines()
        return list(map(name_of, found)) if line in KEYS else found

    whole, shards = outputs(line)
    same = [each for shard in shards for each in lines(shard)] == lines(whole)
    assert same and lines(whole) and not all(map(lines, shards))


@pytest.mark.parametrize("line", SUMS.splitlines(), ids=name_of)
def test_the_shards_add_up_to_one_jobs_statistics(line):
    whole, shards = outputs(line)
    expected, actual = read_sums(whole).matrices, summed(shards).matrices
    assert actual.keys() == expected.keys()
    for name in expected.keys() - {"rows/events"}:  # Contexts that several shards saw are pooled later.
        ours, theirs = (each[name].sum(0) if "rows/" in name else each[name] for each in (actual, expected))
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * max(np.abs(theirs).max(), 1))


def test_no_command_is_left_out():
    files = catalogue.command_files().items()
    sharded = {name for name, path in files if "job" in keyword_defaults(catalogue.load_function(path))}
    assert sharded == SAMPLING | set(map(name_of, f"{LINES}\n{KEYS}\n{SUMS}".splitlines()))
