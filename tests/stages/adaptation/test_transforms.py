import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.lattice import Lattice
from dtk.core.shard import Shard
from dtk.io.codecs import FEATURES, MATRIX
from dtk.io.lattices import LATTICE
from dtk.io.stats import read_stats
from dtk.io.stream import read_matrix, write_matrix
from dtk.io.tables import read_table, write_table
from dtk.models.files import read_hmm, write_model
from dtk.models.hmm import Hmm
from dtk.stages.adaptation._sums import read_mllt_stats
from dtk.stages.adaptation.acc_alignment_model import acc_alignment_model
from dtk.stages.adaptation.acc_lda import acc_lda
from dtk.stages.adaptation.acc_mllt import acc_mllt
from dtk.stages.adaptation.ali_to_post import ali_to_post
from dtk.stages.adaptation.est_fmllr import est_fmllr
from dtk.stages.adaptation.est_lda import est_lda
from dtk.stages.adaptation.est_mllt import est_mllt
from dtk.stages.ml.sum_stats import sum_stats
from dtk.stages.ml.update_ml import update_ml
from dtk.stages.utterances import Job
from dtk.update.fmllr import FmllrOptions
from dtk.update.ml import Ml
from tests.update.toy import gaussian_hmm

NO_PRIOR = FmllrOptions(fmllr_tau=0)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(name, codec, entries):
    write_table(f"ark:{name}", codec, entries)
    return f"ark:{name}"


def doubled(corpus):
    return table("doubled", FEATURES, ((key, 2 * x) for key, x in corpus.feats.items()))


def transforms(corpus, feats=None, post=None, **keywords):
    model, plain, alignments = corpus.names
    keywords = {"utt2spk": str(corpus.folder / "utt2spk"), "lang": corpus.lang} | keywords
    est_fmllr(model, feats or plain, post or alignments, "ark:trans", **keywords)
    return dict(read_table("ark:trans", MATRIX))


def distance(left, right):
    assert left.keys() == right.keys()
    return max(np.abs(left[key] - right[key]).max() for key in left)


def weighted_posteriors(corpus, weight):
    model, _, alignments = corpus.names
    return f"'ark:ali-to-post {alignments} ark:- | weight-silence-post {weight} 1 {model} ark:- ark:- |'"


@pytest.mark.parametrize("weight", [0, 0.5])
def test_lda_equals_kaldis(corpus, kaldi, weight):
    acc_lda(*corpus.names, "stats", lang=corpus.lang, silence_weight=weight)
    est_lda("stats", "ours", dim=3)
    model, feats, _ = corpus.names
    kaldi(f"acc-lda {model} {feats} {weighted_posteriors(corpus, weight)} acc && est-lda --dim=3 theirs acc")
    ours, theirs = read_matrix("ours"), read_matrix("theirs")
    np.testing.assert_allclose(ours, theirs * np.sign((ours * theirs).sum(axis=1))[:, None], atol=1e-4)


def test_mllt_equals_kaldis(corpus, kaldi):
    model, feats, _ = corpus.names
    acc_mllt(*corpus.names, "stats", lang=corpus.lang, silence_weight=0.5)
    est_mllt(model, "stats", "out")
    kaldi(
        f"gmm-acc-mllt --rand-prune=0 {model} {feats} {weighted_posteriors(corpus, 0.5)} acc && "
        f"est-mllt theirs acc && gmm-transform-means out/final.mat {model} theirs.mdl"
    )
    np.testing.assert_allclose(read_matrix("out/final.mat"), read_matrix("theirs"), atol=0.01)
    ours, theirs = read_hmm("out/final.mdl"), read_hmm("theirs.mdl")
    np.testing.assert_allclose(ours.mixtures.parameters, theirs.mixtures.parameters, atol=1e-4)


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_fmllr_equals_kaldis(corpus, kaldi, kind):
    model, feats, _ = corpus.names
    ours = transforms(corpus, silence_weight=0.1, options=FmllrOptions(kind, fmllr_tau=0))
    kaldi(
        f"gmm-est-fmllr --fmllr-update-type={kind} --spk2utt=ark:{corpus.folder}/spk2utt {model} {feats} "
        f"{weighted_posteriors(corpus, 0.1)} ark:theirs && "
        f"transform-feats --utt2spk=ark:{corpus.folder}/utt2spk ark:trans {feats} ark:adapted"
    )
    assert distance(ours, dict(read_table("ark:theirs", MATRIX))) < 1e-4


@pytest.mark.parametrize("accumulate", [acc_lda, acc_mllt])
def test_shards_add_up_even_when_some_are_empty(corpus, accumulate):
    model, _, alignments = corpus.names
    feats = table("two", FEATURES, list(corpus.feats.items())[:2])

    def estimated(count):
        for index in range(1, count + 1):
            accumulate(model, feats, alignments, str(index), job=Job(Shard(index, count), num_threads=count))
        sum_stats("sum", *map(str, range(1, count + 1)))
        est_lda("sum", "final.mat", dim=3) if accumulate is acc_lda else est_mllt(model, "sum", ".")
        return read_matrix("final.mat")

    np.testing.assert_allclose(estimated(3), estimated(1), atol=1e-3)


def test_mllt_composes_subsamples_and_refuses_mismatches(corpus):
    model, earlier = corpus.names[0], np.random.default_rng(0).normal(size=(5, 12))
    write_matrix("earlier", earlier)
    acc_mllt(*corpus.names, "all")
    acc_mllt(*corpus.names, "half", subsample=2)
    est_mllt(model, "all", "a")
    est_mllt(model, "all", "b", transform="earlier")
    est_mllt(model, "half", "c")
    rotation = read_matrix("a/final.mat")
    np.testing.assert_allclose(read_matrix("b/final.mat"), rotation @ earlier, atol=1e-5)
    whole = read_mllt_stats("all", corpus.model.fingerprint, 5)
    assert 0.95 < whole.gain(read_matrix("c/final.mat")) / whole.gain(rotation) < 0.9999
    with pytest.raises(DtkError, match="another model"):
        est_mllt("a/final.mdl", "all", "d")
    write_matrix("earlier", earlier.T)
    with pytest.raises(DtkError, match="makes 12 dimensions"):
        est_mllt(model, "all", "d", transform="earlier")


def test_alignments_posteriors_and_lattices_agree(corpus):
    def with_a_rival(alignment):
        length, pair = len(alignment), np.zeros(2)
        labels = np.r_[alignment, alignment[::-1]]
        return Lattice([0, length], pair, pair + 1, pair, pair, [0, 200], [0, length, 2 * length], labels)

    expected = transforms(corpus)
    ali_to_post(corpus.names[2], "ark:post")
    assert distance(transforms(corpus, post="ark:post", input="post"), expected) == 0
    lattices = table("lat", LATTICE, ((key, with_a_rival(each)) for key, each in corpus.alignments.items()))
    assert distance(transforms(corpus, post=lattices, input="lattice"), expected) < 1e-5
    assert distance(transforms(corpus, post=lattices, input="lattice", acoustic_scale=0.01), expected) > 0.1


def test_speakers_stay_whole_in_any_order_and_any_sharding(corpus):
    feats = table("mixed", FEATURES, sorted(corpus.feats.items(), key=lambda entry: entry[0][3:]))
    shards = [transforms(corpus, feats, job=Job(Shard(index, 6), num_threads=2)) for index in range(1, 7)]
    assert sum(map(len, shards)) == 4
    assert distance({key: each for shard in shards for key, each in shard.items()}, transforms(corpus)) == 0
    assert transforms(corpus, utt2spk=None).keys() == corpus.feats.keys()


def test_posteriors_may_come_from_other_features_or_another_model(corpus):
    expected = {key: each * np.r_[[0.5] * 5, 1] for key, each in transforms(corpus, options=NO_PRIOR).items()}
    feats, mixtures = doubled(corpus), corpus.model.mixtures
    scaled = type(mixtures)(
        mixtures.family, mixtures.parameters * np.repeat([2, 4], 5), mixtures.weights, mixtures.offsets
    )
    write_model("doubled.mdl", Hmm(corpus.model.transitions, scaled))
    assert distance(transforms(corpus, feats, options=NO_PRIOR), expected) > 0.02
    for source in {"posterior_feats": corpus.names[1]}, {"posterior_model": "doubled.mdl"}:
        assert distance(transforms(corpus, feats, options=NO_PRIOR, **source), expected) < 1e-3
    write_model("small.mdl", gaussian_hmm(corpus.model.transitions, np.ones((24, 5)), np.ones((24, 5))))
    with pytest.raises(DtkError, match="posterior model"):
        transforms(corpus, posterior_model="small.mdl")


def test_a_speaker_with_no_usable_speech_gets_the_identity(corpus, caplog):
    broken = {key: x[:-1] if key < "s0-06" else x * np.nan for key, x in corpus.feats.items() if key < "s1"}
    found = transforms(corpus, table("broken", FEATURES, (corpus.feats | broken).items()))
    np.testing.assert_array_equal(found["s0"], np.eye(5, 6))
    assert caplog.text.count("skipped s0-") == 12
    with pytest.raises(DtkError, match="no speaker is given for stranger"):
        transforms(corpus, table("stranger", FEATURES, [("stranger", corpus.feats["s1-00"])]))


def test_the_alignment_model_sums_plain_features_under_adapted_posteriors(corpus):
    model, feats, alignments = corpus.names
    acc_alignment_model(model, feats, feats, alignments, "same")
    acc_alignment_model(model, feats, doubled(corpus), alignments, "twice", job=Job(num_threads=2))
    same, twice = (read_stats(name).sides["ml"] for name in ("same", "twice"))
    np.testing.assert_allclose(twice.components, same.components * np.r_[[2] * 5, [4] * 5, 1], rtol=1e-6)
    assert same.occupancy.sum() == pytest.approx(sum(map(len, corpus.feats.values())))
    update_ml(model, "twice", "final.alimdl", settings=Ml(update_flags="mv"))
    assert len(transforms(corpus, posterior_model="final.alimdl")) == 4


def test_the_command_line_reports_a_dimension_that_is_too_large(corpus, dtk):
    dtk("acc-lda", *corpus.names, "stats")
    assert "--dim=40 is not from 1 to 5" in dtk("est-lda", "stats", "lda.mat", fails=True).stderr
