import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.io.stream import read_matrix
from dtk.stages.features.import_feats import import_feats
from dtk.stages.features.quantise_feats import quantise_feats
from dtk.stages.features.train_codebook import train_codebook
from tests.sounds import load


@pytest.fixture(autouse=True)
def clusters(tmp_path, monkeypatch):
    """A sequence for each of four clusters, with dimensions on very different scales, and a constant one."""
    monkeypatch.chdir(tmp_path)
    centres = np.array([[0, 0, 7], [0, 1000, 7], [1, 0, 7], [1, 1000, 7]])
    np.save("points.npy", np.random.default_rng(0).normal(centres[:, None], [0.01, 10, 0], (4, 200, 3)))
    import_feats("points.npy", "ark:feats.ark")


def trained(**options):
    train_codebook("ark:feats.ark", "codebook", **{"num_symbols": 4} | options)
    return read_matrix("codebook")


def test_each_cluster_gets_its_own_symbol_and_its_mean():
    centres = trained()[1:]
    quantise_feats("codebook", "ark:feats.ark", "ark:symbols.ark")
    feats, symbols = load("ark:feats.ark"), load("ark:symbols.ark")
    assert sorted(np.unique(each).item() for each in symbols.values()) == [0, 1, 2, 3]
    for key, each in symbols.items():
        assert each.shape == (200, 1)
        np.testing.assert_allclose(centres[int(each[0, 0])], feats[key].mean(axis=0), atol=1e-2)


@pytest.mark.parametrize(
    "option", [{"seed": 1}, {"num_iters": 0}, {"max_frames": 50}, {"standardise": False}]
)
def test_training_repeats_and_each_option_changes_it(option):
    assert np.array_equal(trained(), trained())
    assert not np.array_equal(trained(), trained(**option))


def test_misfits_are_refused():
    trained()
    np.save("few.npy", [1, 1, 2])
    import_feats("few.npy", "ark:feats.ark")
    with pytest.raises(DtkError, match="only 2 different frames"):
        trained()
    with pytest.raises(DtkError, match="dimension 1"):
        quantise_feats("codebook", "ark:feats.ark", "ark:symbols.ark")


def test_each_stream_is_quantised_alone():
    np.save("bits.npy", bits := np.random.default_rng(0).integers(2, size=(1, 50, 3))[..., [0, 0, 1]])
    import_feats("bits.npy", "ark:feats.ark")
    assert trained(num_symbols=2, num_streams=2)[0].tolist() == [-2, -2, -2]
    quantise_feats("codebook", "ark:feats.ark", "ark:symbols.ark")
    [symbols] = load("ark:symbols.ark").values()
    assert np.array_equal(symbols == symbols[0], bits[0, :, 1:] == bits[0, 0, 1:])
    with pytest.raises(DtkError, match="from 1 to the features' dimension, 3"):
        trained(num_streams=4)
