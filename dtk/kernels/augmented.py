"""Augmented models: classifiers that are linear in each class's first-order generative score space."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.checks import check_range
from dtk.core.errors import DtkError, naming
from dtk.criteria.on_classes import normalise
from dtk.io.files import Name
from dtk.io.stats import Sums, read_sums, write_sums
from dtk.kernels.shortlist import PART_FRAMES, Sharing, Shortlist
from dtk.kernels.tangent import Tangent
from dtk.models.classifier import CLASSES_FILE, Classifier, read_classifier, write_classifier
from dtk.models.hmm import Hmm

BASE_FOLDER, WEIGHTS_FILE = "base", "augmented.ark"
BIAS, LIKELIHOOD, LEAD = range(3)
MAX_WEIGHT = 1e12


@dataclass(frozen=True)
class Form:
    """What an augmented model's features are."""

    competitors: int
    length_power: float
    least_posterior: float
    centre: float  # a typical log-likelihood per frame
    sharpness: float

    def __post_init__(self) -> None:
        if self.competitors < 2:
            raise DtkError("--competitors must be at least 2")
        check_range(0, 1, length_power=self.length_power)
        check_range(0, 0.1, least_posterior=self.least_posterior)
        check_range(0.01, 1, sharpness=self.sharpness)

    def shortlist(self, base: Classifier[Hmm], batch: Batch) -> Shortlist:
        return Shortlist.best(base, batch, self.competitors, Sharing(self.least_posterior, self.sharpness))

    def norms(self, shortlist: Shortlist) -> Array:
        return shortlist.batch.lengths[:, None] ** -float(self.length_power)

    def scale(self, mean_length: float) -> float:
        """It gives a sequence of the mean length the features of its average frame, whatever the power."""
        return float(mean_length ** (self.length_power - 1))

    def zeroth_order(self, shortlist: Shortlist) -> Array:
        """The features BIAS, LIKELIHOOD and LEAD, as (sequences, competitors, 3)."""
        centred = shortlist.log_likelihoods - self.centre * shortlist.batch.lengths[:, None]
        norms = self.norms(shortlist)
        return np.stack((np.ones(centred.shape), centred * norms, shortlist.leads * norms), axis=2)


@dataclass(frozen=True, eq=False)
class Augmented:
    """A class's score is class_weights . zeroth_order + alpha . grad ln p(O | class) / T ** length_power.

    Only the base model's best classes compete; the others have no probability.
    """

    base: Classifier[Hmm]
    tangent: Tangent  # of the base model
    form: Form
    class_weights: Array  # (classes, 3)
    alpha: Array  # (parameters)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.base.classes

    @cached_property
    def fingerprint(self) -> str:
        weights = self.class_weights.tobytes() + self.alpha.tobytes()
        return sha256(f"{self.base.model.fingerprint} {self.form}".encode() + weights).hexdigest()[:16]

    def check(self, feats: Array) -> None:
        self.base.check(feats)

    @cached_property
    def direction(self) -> Array:
        """alpha, as weights on the counts."""
        return self.alpha @ self.tangent.jacobian

    def scores(self, shortlist: Shortlist) -> Array:
        zeroth = np.einsum(
            "nkf,nkf->nk", self.form.zeroth_order(shortlist), self.class_weights[shortlist.classes]
        )
        first = shortlist.occupancies.along(self.direction).reshape(zeroth.shape)
        return zeroth + first * self.form.norms(shortlist)

    def posteriors(self, batch: Batch) -> Array:
        """P(class | sequence), as (sequences, classes)."""
        posteriors = np.zeros((len(batch), len(self.classes)))
        for run, part in batch.parts(PART_FRAMES):
            shortlist = self.form.shortlist(self.base, part)
            np.put_along_axis(
                posteriors[run], shortlist.classes, normalise(self.scores(shortlist))[1], axis=1
            )
        return posteriors


def write_augmented(folder: Path, model: Augmented) -> None:
    write_classifier(Path(folder) / BASE_FOLDER, model.base)
    form, sharpness = np.split(np.array(list(vars(model.form).values())), [-1])
    matrices = {"alpha": model.alpha, "classes": model.class_weights, "form": form, "sharpness": sharpness}
    write_sums(Path(folder) / WEIGHTS_FILE, Sums("augmented", model.base.model.fingerprint, matrices))


def read_augmented(folder: Path) -> Augmented:
    base, path = read_hmm_classifier(Path(folder) / BASE_FOLDER), Path(folder) / WEIGHTS_FILE
    tangent = Tangent.of(base.model)
    shapes = {
        "alpha": (1, len(tangent)),
        "classes": (len(base.classes), 3),
        "form": (1, 4),
        "sharpness": (1, 1),
    }
    alpha, class_weights, *numbers = read_weights(
        path, "augmented", base.model, shapes, sharpness=np.ones((1, 1))
    )
    competitors, *rest = np.hstack(numbers)[0].tolist()
    with naming(path):
        return Augmented(base, tangent, Form(int(competitors), *rest), class_weights, alpha[0])


def read_any_classifier(folder: Path) -> Classifier | Augmented:
    if not Path(folder, WEIGHTS_FILE).exists():
        return read_classifier(folder)
    if Path(folder, CLASSES_FILE).exists():
        raise DtkError(f"{folder} holds two classifiers: remove {WEIGHTS_FILE} or {CLASSES_FILE}")
    return read_augmented(folder)


def read_hmm_classifier(folder: Path) -> Classifier[Hmm]:
    if not isinstance((classifier := read_classifier(folder)).model, Hmm):
        raise DtkError(f"{folder}: a score space needs a classifier of HMMs with mixture emissions")
    return classifier


def read_weights(
    name: Name, kind: str, base: Hmm, shapes: dict[str, tuple[int, int]], **defaults: Array
) -> list[Array]:
    """The named matrices of a file of weights on this model's score space."""
    sums = read_sums(name, kind)
    if sums.fingerprint != base.fingerprint:
        raise DtkError(f"{name}: the weights belong to another base model")
    matrices = defaults | sums.matrices
    if {key: matrix.shape for key, matrix in matrices.items()} != shapes:
        raise DtkError(f"{name}: the weights do not have the base model's shape")
    if max(np.abs(matrix).max() for matrix in matrices.values()) > MAX_WEIGHT:
        raise DtkError(f"{name}: a weight is out of range")
    return [matrices[key] for key in shapes]
