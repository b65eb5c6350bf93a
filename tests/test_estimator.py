import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

from dtk.estimator import HmmClassifier

RNG = np.random.default_rng(0)
Y = np.array(["rise", "fall"] * 30)
X = [RNG.normal(np.linspace(-1, 1, RNG.integers(10, 30))[:: 1 if label == "rise" else -1]) for label in Y]


def test_cross_validation_and_grid_search():
    assert cross_val_score(HmmClassifier(), X, Y, cv=3).mean() > 0.9
    search = GridSearchCV(HmmClassifier(), {"num_states": [1, 2]}, cv=2, scoring="neg_log_loss").fit(X, Y)
    assert search.best_params_ == {"num_states": 2}
    assert search.classes_.tolist() == ["fall", "rise"]
    np.testing.assert_allclose(search.predict_proba(X).sum(axis=1), 1)


def test_one_state_classifies_the_rows_of_a_table():
    assert (
        cross_val_score(HmmClassifier(family="full", num_states=1), *load_iris(return_X_y=True)).mean() > 0.95
    )


CHANGES = {
    "family": "poisson",
    "topology": "ergodic",
    "num_states": 2,
    "num_components": 2,
    "num_symbols": 30,
    "ml_iters": 1,
    "variance_floor": 0.5,
    "prior_count": 500,
    "criterion": "mmi",
    "acoustic_scale": 0.1,
    "slope": 3,
    "optimiser": "lbfgs",
    "num_iters": 1,
    "tau": 1,
    "update_flags": "t",
}


@pytest.mark.parametrize("name", HmmClassifier().get_params())
def test_each_parameter_changes_the_posteriors(name):
    counts, usual = (
        [np.abs(each + 1).round() for each in X],
        HmmClassifier(family="multinomial", criterion="mce"),
    )
    changed = clone(usual).set_params(**{name: CHANGES[name]})
    assert not np.array_equal(*(each.fit(counts, Y).predict_proba(counts) for each in (usual, changed)))


@pytest.mark.parametrize(
    ("settings", "sequences", "labels", "message"),
    [
        ({"family": "poisson"}, X, Y, "sequence 0: frame 0 is outside the poisson support"),
        ({}, [*X[:-1], [0, 1, np.nan]], Y, "sequence 59: frame 2 holds"),
        ({}, [*X[:-1], [0, 1]], Y, "sequence 59: it has 2 frame"),
        ({}, [*X[:-1], np.ones((5, 2))], Y, "sequence 59: .* dimension 2"),
        ({}, X, Y[1:], "inconsistent"),
        ({}, X, ["same"] * 60, "at least two classes"),
        ({}, [], [], "one or more sequences"),
        ({"topology": "ring"}, X, Y, "left-to-right, ergodic"),
        ({"num_states": 0}, X, Y, "num-states"),
    ],
)
def test_bad_input_is_a_value_error(settings, sequences, labels, message):
    with pytest.raises(ValueError, match=message):
        HmmClassifier(**settings).fit(sequences, labels)


def test_predicting_needs_fitting():
    with pytest.raises(NotFittedError):
        HmmClassifier().predict(X)
