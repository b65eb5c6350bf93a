"""Sequence classifiers: any model with one phone per class, and the classes' names and priors."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from dtk.core.arrays import Array, pack_fields
from dtk.core.batch import Batch
from dtk.core.checks import check_positive
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.scores import Scores
from dtk.core.stats import Counts, Stats
from dtk.core.weights import Weights
from dtk.criteria.on_classes import ClassCriterion, class_mmi, normalise
from dtk.hmm.trellis import ClassHmms, Trellis
from dtk.infer.accumulate import add_weights, component_weights, no_counts
from dtk.io.files import read_json, write_json
from dtk.models.files import read_model, write_model
from dtk.models.model import Model

AnyModel = TypeVar("AnyModel", bound=Model, covariant=True)
MODEL_FILE, CLASSES_FILE = "final.mdl", "classes.json"
LEAST_WEIGHT = 1e-4  # Most competitors' frames weigh less, and are not worth accumulating.
_LEAST_IN_SAMPLE = 5e-3  # Chance alone moves a mini-batch's sums by far more.
_VERSION = 1


@dataclass(frozen=True, eq=False)
class Classifier(Generic[AnyModel]):
    """P(class | sequence) is proportional to (prior * likelihood) ** scale. Labels index `classes`."""

    model: AnyModel  # class c is phone c + 1
    classes: tuple[str, ...]
    priors: Array
    scale: float = 1.0

    def __post_init__(self) -> None:
        pack_fields(self, priors=float)
        if not len(set(self.classes)) == len(self.classes) == self.hmms.num_classes:
            raise DtkError(f"the model needs {self.hmms.num_classes} distinct class names")
        if self.priors.shape != (len(self.classes),) or not np.all(
            (self.priors > 0) & (self.priors < np.inf)
        ):
            raise DtkError("each class needs a prior above 0")
        check_positive(acoustic_scale=self.scale)

    @cached_property
    def hmms(self) -> ClassHmms:
        return ClassHmms(self.model.transitions)

    @property
    def fingerprint(self) -> str:
        return self.model.fingerprint

    def check(self, feats: Array) -> None:
        """Raise UnusableUtterance for a sequence that cannot be classified."""
        check_length(feats, self.hmms.min_frames)
        self.model.score(feats)

    def trellises(self, batch: Batch) -> Iterator[tuple[slice, Trellis]]:
        """The scored sequences, some thousands of frames at a time, with their place in the batch."""
        for run, part in batch.parts():
            yield run, Trellis(self.hmms, self.model.score(part.feats, part.lengths), part.lengths)

    def log_likelihoods(self, batch: Batch) -> Array:
        """ln p(sequence | class), as (sequences, classes)."""
        return np.concatenate([trellis.log_likelihoods() for _, trellis in self.trellises(batch)])

    def log_scores(self, log_likelihoods: Array) -> Array:
        """The log posteriors, but for a constant in each row."""
        return self.scale * (log_likelihoods + np.log(self.priors))

    def posteriors(self, batch: Batch) -> Array:
        return normalise(self.log_scores(self.log_likelihoods(batch)))[1]

    def ml_stats(self, batch: Batch, labels: Array) -> Stats:
        """Baum-Welch statistics: each sequence under its own class."""
        sides: dict[str, Counts] = {}
        objective = 0.0
        for label in np.unique(labels).tolist():
            for _, part in batch.selected(labels == label).parts():
                trellis = Trellis(self.hmms, self.model.score(part.feats), part.lengths, only=label)
                log_likelihoods, weights = trellis.posteriors(np.full(len(part), label))
                objective += log_likelihoods.sum()
                add_side(sides, "ml", trellis.scores, weights)
        return self._stats(batch, sides, objective=objective)

    def criterion_stats(
        self,
        batch: Batch,
        labels: Array,
        criterion: ClassCriterion = class_mmi,
        priors: str = "none",
        least: float = LEAST_WEIGHT,
    ) -> Stats:
        """A criterion's statistics and, for I-smoothing, those of `priors`: "none", "ml" or "mmi" (and ML).

        The gradient in the frame scores is `scale` times "num" less "den". The totals count the "errors".
        """
        sides: dict[str, Counts] = {}
        objective = errors = 0.0
        for run, trellis in self.trellises(batch):
            scores = self.log_scores(trellis.log_likelihoods())
            objectives, derivatives = criterion(scores, labels[run])
            objective += objectives.sum()
            errors += np.count_nonzero(scores.argmax(axis=1) != labels[run])
            values = {"num": derivatives, "den": -derivatives}
            if priors != "none":
                values["ml"] = np.eye(len(self.classes))[labels[run]]
            if priors == "mmi":
                values["mmi_num"] = class_mmi(scores, labels[run])[1]
                values["mmi_den"] = -values["mmi_num"]
            for side, value in values.items():
                add_side(sides, side, trellis.scores, trellis.weights(value.clip(0), least))
        scaled_frames = self.scale * len(batch.feats)
        return self._stats(batch, sides, objective=objective, errors=errors, scaled_frames=scaled_frames)

    def sample_stats(
        self, batch: Batch, labels: Array, chosen: Array, criterion: ClassCriterion, priors: str = "none"
    ) -> Stats:
        """`criterion_stats` of the chosen sequences."""
        least = _LEAST_IN_SAMPLE if len(chosen) < len(batch) else LEAST_WEIGHT
        return self.criterion_stats(batch.selected(chosen), labels[chosen], criterion, priors, least)

    def _stats(self, batch: Batch, sides: dict[str, Counts], **totals: float) -> Stats:
        sizes = {"frames": len(batch.feats), "utterances": len(batch)}
        return Stats(self.model.fingerprint, sides, totals | sizes)


def add_side(sides: dict[str, Counts], side: str, scores: Scores, weights: Weights) -> None:
    if side not in sides:
        sides[side] = no_counts(scores)
    add_weights(sides[side], scores, weights, component_weights(scores, weights))


def check_length(feats: Array, min_frames: int) -> None:
    if len(feats) < min_frames:
        raise UnusableUtterance(f"it has {len(feats)} frame(s), and the HMMs need at least {min_frames}")


def write_classifier(folder: Path, classifier: Classifier) -> None:
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    write_model(folder / MODEL_FILE, classifier.model)
    description = {
        "version": _VERSION,
        "model": classifier.model.fingerprint,
        "classes": list(classifier.classes),
        "priors": classifier.priors.tolist(),
        "scale": classifier.scale,
    }
    write_json(folder / CLASSES_FILE, description)


def read_classifier(folder: Path) -> Classifier:
    path = Path(folder) / CLASSES_FILE
    description, model = read_json(path), read_model(path.with_name(MODEL_FILE))
    match description:
        case {"version": 1, "model": model.fingerprint, "classes": [*classes], "priors": [*priors]}:
            scale = description.get("scale")
        case {"version": 1, "model": str(other)} if other != model.fingerprint:
            raise DtkError(f"{path}: it was written for another {MODEL_FILE}")
        case _:
            raise DtkError(f"{path}: expected version {_VERSION}, with a model, classes, priors and a scale")
    if not all(type(name) is str and name for name in classes):
        raise DtkError(f"{path}: the classes must be names")
    if not all(type(number) in (int, float) for number in [scale, *priors]):
        raise DtkError(f"{path}: the priors and the scale must be numbers")
    try:
        return Classifier(model, tuple(classes), np.array(priors, float), float(scale))
    except (DtkError, OverflowError) as fault:
        raise DtkError(f"{path}: {fault}") from None
