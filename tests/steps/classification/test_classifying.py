import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.io.codecs import FEATURES
from dtk.io.tables import write_table
from dtk.io.text import read_keyed, write_keyed
from dtk.kernels.conditional import Conditional
from dtk.models.classifier import read_classifier
from dtk.models.classifier_training import Discriminative
from dtk.steps.classification.classify import classify
from dtk.steps.classification.train_augmented import train_augmented
from dtk.steps.classification.train_classifier import train_classifier

PAGE = Path(__file__).parents[3] / "docs/classification.md"
LABELS = {f"s{number:02}": ["-1", "=2+2", "voilà"][number % 3] for number in range(30)}


@pytest.fixture(autouse=True)
def feats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    feats = {key: rng.normal(2 * (number % 3), 1, (12, 2)) for number, key in enumerate(LABELS)}
    write_table("ark:feats", FEATURES, feats.items())
    write_keyed("labels", LABELS)
    return feats


def table(name):
    return list(csv.reader(Path(name).read_text().splitlines(), delimiter="\t"))


def test_labels_posteriors_and_confusions(feats, capsys, caplog):
    train_classifier("ark:feats", "labels", "model")
    write_table("ark:test", FEATURES, (feats | {"s00": feats["s00"][:2]}).items())
    write_keyed("truth", LABELS | {"s01": "-1", "s02": "new"})
    classify("model", "ark:test", "out", labels="truth")
    assert read_keyed("out/hyp.txt") == {key: label for key, label in LABELS.items() if key != "s00"}
    assert "skipped s00: it has 2 frame(s)" in caplog.text
    assert capsys.readouterr().out == "3 errors in 30 sequences: 10.00%\n"
    assert table("out/confusion.tsv") == [
        ["true/decided", "-1", "'=2+2", "voilà", "(no decision)"],
        ["-1", "9", "1", "0", "1"],
        ["'=2+2", "0", "9", "0", "0"],
        ["voilà", "0", "0", "9", "0"],
        ["new", "0", "0", "1", "0"],
    ]
    classify("model", "ark:test", "flat", acoustic_scale=1e-9)
    sharp, flat = (
        np.array(table(f"{each}/posteriors.tsv"))[1:, 1:].astype(float) for each in ("out", "flat")
    )
    assert np.allclose(sharp.sum(axis=1), 1, atol=1e-5) and sharp.max(axis=1).min() > 0.6
    assert np.allclose(flat, 1 / 3, atol=1e-5) and not Path("flat/confusion.tsv").exists()


def test_two_steps_and_any_order_give_the_same_model(feats):
    train_classifier("ark:feats", "labels", "direct")
    write_table("ark:feats", FEATURES, reversed(feats.items()))
    train_classifier("ark:feats", "labels", "ml", discriminative=Discriminative("ml"))
    train_classifier("ark:feats", "labels", "mmi", init="ml")
    direct, ml, mmi = (read_classifier(each).model.mixtures.parameters for each in ("direct", "ml", "mmi"))
    assert np.allclose(direct, mmi, atol=1e-4) and not np.allclose(direct, ml, atol=1e-4)


def test_unusable_sequences_are_named_and_left_out(feats, caplog):
    feats["s03"][5, 1] = np.nan
    write_table("ark:feats", FEATURES, (feats | {"s00": np.zeros((0, 0)), "extra": feats["s01"]}).items())
    train_classifier("ark:feats", "labels", "model")
    assert all(each in caplog.text for each in ("s03: frame 5", "skipped s00", "no label, such as extra"))
    assert np.allclose(read_classifier("model").priors, np.array([8, 10, 10]) / 28)
    with pytest.raises(DtkError, match="max-skipped"):
        train_classifier("ark:feats", "labels", "strict", max_skipped=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s00,a\n", "labels:1: .* separate fields with spaces"),
        ("s00 a\ns00 b\n", "labels:2: duplicate key"),
        ("other a\n", "none of its keys"),
        ("s00 a\ns01 a\n", "at least two classes"),
    ],
)
def test_bad_labels_leave_no_model(text, message):
    Path("labels").write_text(text)
    with pytest.raises(DtkError, match=message):
        train_classifier("ark:feats", "labels", "model")
    assert not Path("model").exists()


def test_other_features_and_classes_are_refused():
    train_classifier("ark:feats", "labels", "model")
    write_table("ark:wide", FEATURES, [("s00", np.ones((5, 3)))])
    with pytest.raises(DtkError, match="s00: the features have dimension 3"):
        classify("model", "ark:wide", "out")
    write_keyed("labels", LABELS | {"s02": "new"})
    with pytest.raises(DtkError, match="s02 has the label new"):
        train_classifier("ark:feats", "labels", "mmi", init="model")


def test_the_manuals_example():
    pytest.importorskip("sklearn")
    page = PAGE.read_text()
    example = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], example)
    assert example["scores"].mean() > 0.9
    script = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(["bash", "-ec", script], env=os.environ | {"PATH": path}, check=True)
    counts = np.array(table("neurons/test/confusion.tsv"))[1:, 1:].astype(int)
    assert counts.sum() == 40 and counts.trace() > 36


def test_prior_power_sharpens_the_priors():
    train_classifier("ark:feats", "labels", "model", discriminative=Discriminative("ml", prior_power=2))
    np.testing.assert_allclose(read_classifier("model").priors, 1 / 9)


def test_joint_iterations_move_the_base_model():
    train_classifier("ark:feats", "labels", "base", discriminative=Discriminative("ml"))
    for steps in (0, 2):
        train_augmented("ark:feats", "labels", "base", f"joint{steps}", conditional=Conditional(1, steps))
    models = [Path(folder, "final.mdl").read_bytes() for folder in ("base", "joint0/base", "joint2/base")]
    assert models[0] == models[1] != models[2]
