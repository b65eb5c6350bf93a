"""A scikit-learn classifier of sequences. It needs the `learn` extra."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.errors import DtkError
from dtk.families.registry import FamilyName
from dtk.models.classifier_training import (
    Criterion,
    Discriminative,
    Generative,
    Shape,
    train_discriminatively,
    train_ml,
)
from dtk.models.flat_start import family_for
from dtk.update.ascent import Ascent, Optimiser
from dtk.update.ebw import Ebw

_ASCENT = Discriminative.ascent
_CHOICES = {"family": FamilyName, "topology": Shape, "criterion": Criterion, "optimiser": Optimiser}


class HmmClassifier(ClassifierMixin, BaseEstimator):
    """One HMM for each class. The parameters are the options of `dtk train-classifier`.

    X is a list of (frames, dim) arrays; a flat array in it is a sequence of single numbers. If X is itself a
    two-dimensional table, each row is a sequence of one frame, which suits `num_states=1`.
    After `fit`, `classes_` holds the labels and `classifier_` the dtk Classifier.
    """

    def __init__(
        self,
        *,
        family: FamilyName = Generative.family,
        topology: Shape = Generative.topology,
        num_states: int = Generative.num_states,
        num_components: int = Generative.num_components,
        num_symbols: int | None = None,
        ml_iters: int = Generative.ml_iters,
        variance_floor: float = Generative.variance_floor,
        prior_count: float | None = None,
        criterion: Criterion = Discriminative.criterion,
        acoustic_scale: float | None = None,
        slope: float = Discriminative.slope,
        optimiser: Optimiser = _ASCENT.optimiser,
        num_iters: int = _ASCENT.num_iters,
        tau: float = _ASCENT.ebw.tau,
        update_flags: str = _ASCENT.ebw.update_flags,
    ) -> None:
        self.family, self.topology, self.num_states = family, topology, num_states
        self.num_components, self.num_symbols, self.ml_iters = num_components, num_symbols, ml_iters
        self.variance_floor, self.prior_count = variance_floor, prior_count
        self.criterion, self.acoustic_scale, self.slope = criterion, acoustic_scale, slope
        self.optimiser, self.num_iters, self.tau, self.update_flags = optimiser, num_iters, tau, update_flags

    def fit(self, X: Any, y: ArrayLike) -> Self:
        sequences, y = _sequences(X), column_or_1d(y, warn=True)
        check_consistent_length(sequences, y)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        with _as_value_errors():
            generative, discriminative = self._settings()
            family = family_for(self.family, sequences, self.num_symbols)
            batch = _checked(sequences, partial(generative.check, family))
            start = train_ml(batch, labels, [str(each) for each in classes], family, generative)
            self.classifier_ = train_discriminatively(start, batch, labels, discriminative)
        self.classes_, self.n_features_in_ = classes, family.dim
        return self

    def predict_proba(self, X: Any) -> Array:
        """The posteriors, as (sequences, classes)."""
        check_is_fitted(self)
        return self.classifier_.posteriors(_checked(_sequences(X), self.classifier_.check))

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _settings(self) -> tuple[Generative, Discriminative]:
        for name, kind in _CHOICES.items():
            if getattr(self, name) not in get_args(kind):
                raise ValueError(f"{name}={getattr(self, name)!r} is not one of {', '.join(get_args(kind))}")
        ascent = Ascent(self.optimiser, self.num_iters, ebw=Ebw(tau=self.tau, update_flags=self.update_flags))
        generative = Generative(**{name: getattr(self, name) for name in vars(Generative())})
        return generative, Discriminative(self.criterion, self.acoustic_scale, self.slope, ascent=ascent)


def _sequences(X: Any) -> list[Array]:
    if getattr(X, "ndim", None) == 2:
        X = np.asarray(X)[:, None]
    with np.errstate(over="ignore"):  # Infinities are refused later, with their frame.
        sequences = [np.asarray(each, np.float32) for each in X]
    if not sequences or any(each.ndim not in (1, 2) for each in sequences):
        raise ValueError("X must hold one or more sequences, each a (frames, dim) array")
    return [each[:, None] if each.ndim == 1 else each for each in sequences]


def _checked(sequences: list[Array], check: Callable[[Array], None]) -> Batch:
    for index, feats in enumerate(sequences):
        with _as_value_errors(f"sequence {index}: "):
            check(feats)
    return Batch.of(sequences)


@contextmanager
def _as_value_errors(place: str = "") -> Iterator[None]:
    try:
        yield
    except DtkError as fault:
        raise ValueError(f"{place}{fault}") from None
