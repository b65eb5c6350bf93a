from pathlib import Path

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.options import keyword_defaults, with_options
from dtk.core.shard import Shard
from dtk.io.codecs import FEATURES
from dtk.io.stats import read_stats
from dtk.io.tables import write_table
from dtk.io.text import write_keyed
from dtk.kernels.augmented import read_any_classifier
from dtk.stages.ml.sum_stats import sum_stats
from dtk.stages.utterances import Job
from dtk.steps.classification.acc_classifier import acc_classifier
from dtk.steps.classification.train_augmented import train_augmented
from dtk.steps.classification.train_classifier import train_classifier
from dtk.steps.classification.train_hcrf_classifier import train_hcrf_classifier
from dtk.steps.classification.train_memm_classifier import train_memm_classifier
from dtk.steps.classification.update_classifier import update_classifier

LABELS = {f"s{number:02}": "abc"[number % 3] for number in range(30)}
DATA = "scp:feats.scp", "labels"


def call(command, *arguments, **options):
    command(*arguments, **with_options(keyword_defaults(command), options))


@pytest.fixture(autouse=True)
def starting_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    feats = ((key, rng.normal(0.2 * (number % 3), 1, (9, 2))) for number, key in enumerate(LABELS))
    write_table("ark,scp:feats.ark,feats.scp", FEATURES, feats)
    write_keyed("labels", LABELS)
    call(train_classifier, *DATA, "hmm", criterion="ml", ml_iters=2, acoustic_scale=0.5)
    call(train_hcrf_classifier, *DATA, "hmm", "hcrf", num_epochs=0)
    call(train_memm_classifier, *DATA, "hmm", "memm", num_epochs=0)
    call(train_augmented, *DATA, "hmm", "caug", num_iters=0, sharpness=0.5)


def accumulated(folder, name="stats", **options):
    acc_classifier(folder, *DATA, name, **options)
    return read_stats(name)


@pytest.mark.parametrize("kind", ["hmm", "hcrf", "memm", "caug"])
def test_shards_add_up_and_steps_raise_the_objective(kind):
    whole = accumulated(kind, job=Job(num_threads=2))
    for index in 1, 2:
        accumulated(kind, f"{index}.part", job=Job(Shard(index, 2)))
    sum_stats("summed", "1.part", "2.part")
    for side, counts in read_stats("summed").sides.items():
        np.testing.assert_allclose(counts.components, whole.sides[side].components, 1e-4, 1e-4)
        np.testing.assert_allclose(counts.transitions, whole.sides[side].transitions, 1e-4, 1e-4)
    update_classifier(kind, "summed", "first")
    first = accumulated("first")
    update_classifier("first", "stats", "second")
    assert whole.objective_per_frame < first.objective_per_frame < accumulated("second").objective_per_frame
    with pytest.raises(DtkError, match="another model"):
        update_classifier("first", "summed", "out")


@pytest.mark.parametrize("kind", ["hmm", "caug"])
def test_each_option_changes_the_result(kind):
    assert accumulated(kind, margin=1).objective_per_frame < accumulated(kind).objective_per_frame
    models = set()
    for options in {}, {"step_size": 0.1}, {"l2": 1}, {"parameters": "m"}:
        update_classifier(kind, "stats", "out", **options)
        models.add(read_any_classifier("out").fingerprint)
    assert len(models) == 4


def test_what_does_not_fit_is_named(caplog):
    write_keyed("labels", dict(list(LABELS.items())[1:]))
    assert accumulated("caug").totals["utterances"] == 29 and "skipped s00: it has no label" in caplog.text
    with pytest.raises(DtkError, match="hmm holds another kind of classifier"):
        update_classifier("caug", "stats", "hmm")
    with pytest.raises(DtkError, match="does not apply to an MEMM"):
        accumulated("memm", margin=1)
    write_keyed("labels", LABELS | {"s02": "new"})
    with pytest.raises(DtkError, match="s02 has the label new"):
        accumulated("hcrf", "never")
    assert not Path("never").exists()


def test_no_trainer_spoils_an_augmented_models_folder():
    for train, *parent in (train_classifier,), (train_hcrf_classifier, "hmm"), (train_memm_classifier, "hmm"):
        with pytest.raises(DtkError, match="caug holds another kind of classifier"):
            train(*DATA, *parent, "caug")
    read_any_classifier("caug")
