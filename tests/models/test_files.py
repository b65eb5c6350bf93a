from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.io.codecs import FEATURES, MATRIX
from dtk.io.tables import read_table, write_table
from dtk.models.files import read_model, write_model
from dtk.stages.ml.copy_model import copy_model
from dtk.update.ebw import Ebw, ebw_update
from tests.families.examples import each_family
from tests.update.toy import Task, random_model

each_form = pytest.mark.parametrize("binary", [True, False])


@each_family
@each_form
def test_a_model_equals_its_file(name, binary, tmp_path):
    task = Task(name)
    model = ebw_update(task.model, task.mmi(task.model), Ebw(update_flags="mvwt"))
    write_model(tmp_path / "a.mdl", model)
    copy_model(str(tmp_path / "a.mdl"), str(tmp_path / "b.mdl"), binary=binary)
    copy = read_model(tmp_path / "b.mdl")
    assert (tmp_path / "b.mdl").read_bytes().startswith(b"\0B") == binary
    assert copy.fingerprint == model.fingerprint != task.model.fingerprint
    assert_array_equal(copy.mixtures.parameters, model.mixtures.parameters)
    assert_array_equal(copy.mixtures.rows, model.mixtures.rows)


@each_form
def test_kaldi_scores_our_model_as_we_do(binary, kaldi, tmp_path):
    task = Task("diag")
    write_model(tmp_path / "a.mdl", task.model, binary)
    write_table(f"ark:{tmp_path}/feats", FEATURES, [("a", task.feats)])
    kaldi("gmm-compute-likes a.mdl ark:feats ark:likes && gmm-copy --binary=false a.mdl b.mdl", cwd=tmp_path)
    [(_, likes)] = read_table(f"ark:{tmp_path}/likes", MATRIX)
    scores = read_model(tmp_path / "b.mdl").score(task.feats)
    assert_allclose(
        np.logaddexp.reduceat(scores.frames @ scores.rows.T, scores.offsets[:-1], 1), likes, atol=1e-4
    )


def test_a_real_model_passes_through_unchanged(kaldi, shared, tmp_path):
    original = shared / "kaldi/an4/final.mdl"
    copy_model(str(original), str(tmp_path / "a.mdl"))
    kaldi("gmm-copy a.mdl b.mdl", cwd=tmp_path)
    # The topology before them may list its HMMs in another order.
    ours, theirs = (path.read_bytes().split(b"<Triples>")[1] for path in (tmp_path / "b.mdl", original))
    assert ours == theirs


def test_unsuitable_features():
    model = random_model("diag")
    with pytest.raises(UnusableUtterance, match="no frames"):
        model.score(np.zeros((0, 0), np.float32))
    with pytest.raises(DtkError, match="dimension 2, but the model has 3") as caught:
        model.score(np.zeros((4, 2), np.float32))
    assert caught.type is DtkError


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<DtkMixtures> 1", "<DtkMixtures> 2", "version 2"),
        ("<DtkMixtures>", "<Nnet3>", "after the transitions"),
        ("poisson", "cauchy", "not one of the families"),
        ("<Dimension> 3", "<Dimension> 4", "do not match"),
        ("<Parameters>  [\n  ", "<Parameters>  [\n  -", "out of range"),
    ],
)
def test_faults_are_named(old, new, message, tmp_path):
    write_model(path := tmp_path / "a.mdl", random_model("poisson"), binary=False)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(DtkError, match=rf"a\.mdl.*{message}"):
        read_model(path)


def damaged(data, count):
    """Seeded truncations and overwrites of some bytes."""
    rng = np.random.default_rng(0)
    for trial in range(count):
        place = rng.integers(len(data))
        patch = [rng.bytes(1), rng.bytes(4), b"\xff\xff\xff\x7f", b"\0\0\0\0", b"-", b"9e99"][trial % 6]
        yield data[:place] + (b"" if trial % 7 == 0 else patch + data[place + len(patch) :])


@each_family
@each_form
@pytest.mark.filterwarnings("error")
def test_damage_gives_an_error_or_a_sound_model(name, binary, tmp_path):
    write_model(path := tmp_path / "a.mdl", random_model(name), binary)
    for data in damaged(path.read_bytes(), 150):
        path.write_bytes(data)
        with suppress(DtkError):
            model = read_model(path)
            assert np.isfinite(model.mixtures.rows).all()
            assert model.transitions.pdfs.max() < model.mixtures.num_pdfs
            assert model.mixtures.offsets[-1] == len(model.mixtures.rows)
