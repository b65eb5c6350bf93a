import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.io.codecs import FEATURES
from dtk.io.tables import write_table
from dtk.io.text import read_keyed, write_keyed
from dtk.models.classifier import read_classifier
from dtk.models.classifier_training import Discriminative
from dtk.models.hcrf import Hcrf
from dtk.models.memm import Memm
from dtk.steps.classification.classify import classify
from dtk.steps.classification.train_classifier import train_classifier
from dtk.steps.classification.train_hcrf_classifier import train_hcrf_classifier
from dtk.steps.classification.train_memm_classifier import train_memm_classifier


@pytest.mark.parametrize(("train", "kind"), [(train_hcrf_classifier, Hcrf), (train_memm_classifier, Memm)])
def test_classify_takes_the_trained_folder(train, kind, tmp_path):
    rng, truth = np.random.default_rng(0), {f"k{n:02}": ("up", "down")[n % 2] for n in range(20)}
    ramps = {"up": np.linspace(-2, 2, 9)[:, None], "down": np.linspace(2, -2, 9)[:, None]}
    feats, labels = f"ark:{tmp_path}/feats.ark", str(tmp_path / "labels")
    write_table(feats, FEATURES, ((key, rng.normal(ramps[label])) for key, label in truth.items()))
    write_keyed(labels, truth)
    train_classifier(feats, labels, tmp_path / "hmm", discriminative=Discriminative("ml"))
    train(feats, labels, tmp_path / "hmm", tmp_path / "new")
    assert isinstance(read_classifier(tmp_path / "new").model, kind)
    classify(tmp_path / "new", feats, tmp_path / "out")
    assert read_keyed(tmp_path / "out/hyp.txt") == truth
    with pytest.raises(DtkError, match="not an HMM of Gaussians"):
        train(feats, labels, tmp_path / "new", tmp_path / "again")
