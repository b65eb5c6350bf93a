from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.io.codecs import FEATURES, VECTOR
from dtk.io.stream import read_matrix
from dtk.io.tables import read_table, write_table
from dtk.io.text import read_keyed, write_keyed
from dtk.kernels.conditional import Augmentation, Conditional
from dtk.kernels.score_space import Space
from dtk.models.classifier_training import Discriminative, Generative
from dtk.stages.kernels.acc_whitening import acc_whitening
from dtk.stages.kernels.compute_gram import compute_gram
from dtk.stages.kernels.compute_score_space import compute_score_space
from dtk.stages.ml.sum_stats import sum_stats
from dtk.stages.utterances import Job
from dtk.steps.classification.classify import classify
from dtk.steps.classification.classify_svm import classify_svm
from dtk.steps.classification.train_augmented import train_augmented
from dtk.steps.classification.train_classifier import train_classifier

SHARDS = [Job(shard=Shard(index, 2)) for index in (1, 2)]
STRINGS = {"AAAA": "same", "BBBB": "same", "AABB": "mixed", "BBAA": "mixed"}


@pytest.fixture(autouse=True)
def strings(tmp_path, monkeypatch):
    """Sequences whose two classes have the same HMM."""
    monkeypatch.chdir(tmp_path)
    keys = [f"{string}-{copy}" for string in STRINGS for copy in range(6)]
    write_table(
        "ark:feats", FEATURES, ((key, np.array([[c == "B"] for c in key[:4]], float)) for key in keys)
    )
    write_keyed("labels", {key: STRINGS[key[:4]] for key in keys})
    shape = Generative("multinomial", num_states=2)
    train_classifier(
        "ark:feats", "labels", Path("hmm"), generative=shape, discriminative=Discriminative("ml")
    )


def vectors(name, **options):
    compute_score_space(Path("hmm"), "ark:feats", f"ark:{name}", **options)
    return dict(read_table(f"ark:{name}", VECTOR))


def errors(folder):
    return sum(label != STRINGS[key[:4]] for key, label in read_keyed(f"{folder}/hyp.txt").items())


def test_shards_and_threads_give_the_same_vectors_whitening_and_gram():
    whole = vectors("all", job=Job(num_threads=2))
    parts = vectors("one", job=SHARDS[0]) | vectors("two", job=SHARDS[1])
    assert_allclose([parts[key] for key in whole], list(whole.values()), atol=1e-6)
    for number, job in enumerate(SHARDS):
        acc_whitening("ark:all", f"{number}.stats", job=job)
    with pytest.raises(DtkError):
        vectors("white", whitening="0.stats")
    sum_stats("sum.stats", "0.stats", "1.stats")
    white = np.array(list(vectors("white", whitening="sum.stats").values()))
    assert_allclose(white.mean(axis=0), 0, atol=1e-5)
    assert_allclose(white.std(axis=0).max(), 1, atol=0.01)

    compute_gram("ark:all", "ark:all", "gram.mat", whitening="sum.stats")
    assert_allclose(read_matrix("gram.mat"), white @ white.T, atol=1e-4)
    compute_gram("ark:white", "ark:white", "ark:rows", table=True, job=SHARDS[1])
    rows = dict(read_table("ark:rows", VECTOR))
    assert 0 < len(rows) < len(white)
    assert_allclose(list(rows.values()), read_matrix("gram.mat")[[key in rows for key in whole]], atol=1e-4)


def test_a_linear_svm_separates_the_cross_state_derivatives():
    vectors("v", settings=Space(order=2, parameters="m", second_parameters="m", blocks="cross-state"))
    acc_whitening("ark:v", "stats")
    classify_svm("ark:v", "labels", "ark:v", Path("svm"), labels="labels", whitening="stats")
    assert errors("svm") == 0


def test_only_a_curved_kernel_at_a_high_cost_separates_an_interval():
    points = {"AAAA": 9.0, "AABB": 1.0, "BBAA": 5.0, "BBBB": 0.0}
    write_table("ark:v", VECTOR, ((key, np.array([points[key[:4]]])) for key in read_keyed("labels")))
    for kernel, cost in ("linear", 1e3), ("rbf", 1e-3), ("rbf", 1e3):
        classify_svm("ark:v", "labels", "ark:v", Path("svm"), kernel=kernel, cost=cost)
        assert (errors("svm") == 0) == ((kernel, cost) == ("rbf", 1e3))


def test_vectors_that_do_not_belong_together_are_refused():
    vectors("long")
    vectors("short", settings=Space(order=0))
    acc_whitening("ark:short", "stats")
    write_table("ark:nan", VECTOR, [("x", np.array([np.nan, 0]))])
    write_table("ark:none", VECTOR, [])
    acc_whitening("ark:none", "none.stats")
    for cause, call in {
        "it is for 2 features": lambda: vectors("out", whitening="stats"),
        "no vectors' statistics": lambda: vectors("out", whitening="none.stats"),
        "features, not 2": lambda: compute_gram("ark:long", "ark:short", "out"),
        "not finite": lambda: compute_gram("ark:nan", "ark:short", "out"),
        "no vectors": lambda: compute_gram("ark:short", "ark:none", "out"),
        "--cost": lambda: classify_svm("ark:long", "labels", "ark:long", Path("out"), cost=0),
    }.items():
        with pytest.raises(DtkError, match=cause):
            call()
    assert not Path("out").exists()


def test_a_sequence_that_is_too_short_is_skipped(caplog):
    write_table("ark:feats", FEATURES, [("short", np.zeros((1, 1))), ("fine", np.zeros((2, 1)))])
    assert list(vectors("v")) == ["fine"] and "skipped short" in caplog.text


@pytest.mark.parametrize(
    "options", [{}, {"criterion": "svm"}, {"conditional": Conditional(3, 2), "num_threads": 2}]
)
def test_classify_reads_an_augmented_model(options):
    write_keyed("starts", {key: "same" if key[0] == "A" else "mixed" for key in read_keyed("labels")})
    train_augmented("ark:feats", "starts", Path("hmm"), Path("caug"), space=Augmentation(l2=0.1), **options)
    classify(Path("caug"), "ark:feats", Path("out"))
    assert read_keyed("out/hyp.txt") == read_keyed("starts")
    with pytest.raises(DtkError, match="--acoustic-scale"):
        classify(Path("caug"), "ark:feats", Path("out"), acoustic_scale=1.0)


def test_the_base_is_not_overwritten():
    with pytest.raises(DtkError, match="another kind of classifier"):
        train_augmented("ark:feats", "labels", Path("hmm"), Path("hmm"))
