"""Fisher and generative score spaces: a sequence's log-likelihood and its derivatives, as one vector."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.checks import check_range
from dtk.core.errors import DtkError
from dtk.criteria.on_classes import normalise
from dtk.kernels.counts import CountSpace
from dtk.kernels.posteriors import ClassPosteriors
from dtk.kernels.tangent import Tangent, check_kinds
from dtk.models.classifier import Classifier
from dtk.models.hmm import Hmm

MAX_FEATURES = 1 << 21
_NUMBERS_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class Space:
    """Which features a sequence has."""

    space: Annotated[
        Literal["generative", "fisher", "counts"],
        "Each class's likelihood and derivatives; those of all classes as one model; or expected counts.",
    ] = "generative"
    order: Annotated[int, "The highest derivative (0, 1 or 2); for counts, 1 or 2 adjacent frames."] = 1
    classes: Annotated[str, "Use these classes' HMMs, separated by commas; by default, all."] = ""
    parameters: Annotated[str, "Differentiate in means, variances, weights, transitions (mvwt)."] = "mvwt"
    second_parameters: Annotated[str, "For order 2: differentiate twice in these (mvwt)."] = "w"
    blocks: Annotated[
        Literal["diagonal", "within-state", "cross-state", "all"], "For order 2: what to keep of the Hessian."
    ] = "all"
    length_power: Annotated[float, "Divide the features by the sequence's length to this power."] = 1.0

    def __post_init__(self) -> None:
        if self.order not in (orders := (1, 2) if self.space == "counts" else (0, 1, 2)):
            raise DtkError(f"--order must be from {orders[0]} to 2 for --space={self.space}")
        check_kinds(self.parameters, "--parameters")
        check_kinds(self.second_parameters, "--second-parameters")
        check_range(0, 1, length_power=self.length_power)


class ScoreSpace:
    """The vectors hold the log-likelihoods, each class's gradient in turn, and then the Hessians' entries.

    The Fisher space is that of p(O) = sum of P(class) p(O | class). Above order 0 it omits the likelihood.
    """

    def __init__(self, classifier: Classifier[Hmm], settings: Space = Space()) -> None:
        self._classifier, self._settings = classifier, settings
        names = (
            [name.strip() for name in settings.classes.split(",")] if settings.classes else classifier.classes
        )
        if unknown := set(names) - set(classifier.classes):
            raise DtkError(f"--classes: the model has no class {min(unknown)!r}")
        self._labels = [classifier.classes.index(name) for name in dict.fromkeys(names)]
        tangent = Tangent.of(classifier.model)
        self._parts: list[CountSpace | Derivatives] = []
        self.size = 0
        for label in self._labels:
            own = tangent.selected(tangent.of_class(label))
            counted = settings.space == "counts"
            self._parts.append(CountSpace(own, settings.order) if counted else Derivatives(own, settings))
            self.size += self._parts[-1].size
            _check_size(self.size)
        if settings.space == "fisher" and settings.order == 2:
            _check_size(sum(len(part.twice) for part in self._derivatives) ** 2 // 2)

    @property
    def _derivatives(self) -> list["Derivatives"]:
        return [part for part in self._parts if isinstance(part, Derivatives)]

    def vectors(self, batch: Batch) -> Array:
        """float32 (sequences, features). Each sequence must pass the classifier's `check`."""
        return np.concatenate(list(self._in_parts(batch)), dtype=np.float32)

    @property
    def sequences_at_once(self) -> int:
        return max(1, min(_NUMBERS_AT_ONCE // max(self.size, 1), 1024))

    def _in_parts(self, batch: Batch) -> Iterator[Array]:
        for first in range(0, len(batch), self.sequences_at_once):
            part = batch.selected(np.arange(first, min(first + self.sequences_at_once, len(batch))))
            yield np.hstack(self._blocks(part)) / part.lengths[:, None] ** float(self._settings.length_power)

    def _blocks(self, batch: Batch) -> list[Array]:
        classifier, everyone = self._classifier, np.arange(len(batch))
        scores = classifier.model.score(batch.feats)
        each_class = (
            ClassPosteriors(classifier.hmms, scores, batch.lengths, label, everyone) for label in self._labels
        )
        by_class = [part.of(posteriors) for part, posteriors in zip(self._parts, each_class)]
        if self._settings.space == "counts":
            return [block for blocks in by_class for block in blocks]
        log_likelihoods, gradients, hessians = map(list, zip(*by_class))
        if self._settings.space == "fisher":
            return self._fisher(np.hstack(log_likelihoods), gradients, hessians)
        return (
            log_likelihoods
            + [each[:, part.once] for part, each in zip(self._derivatives, gradients)]
            + hessians
        )

    def _fisher(self, log_likelihoods: Array, gradients: list[Array], hessians: list[Array]) -> list[Array]:
        """With class posteriors P, the gradient is G = sum P g and the Hessian sum P (H + g g') - G G'."""
        priors, parts = self._classifier.priors[self._labels], self._derivatives
        log_totals, posteriors = normalise(log_likelihoods + np.log(priors / priors.sum()))
        if not self._settings.order:
            return [log_totals[:, None]]
        shares = posteriors.T[..., None]
        blocks = [share * each[:, part.once] for share, part, each in zip(shares, parts, gradients)]
        for share, part, each, hessian in zip(shares, parts, gradients, hessians):
            blocks.append(share * (hessian + (1 - share) * each[:, part.left] * each[:, part.right]))
        if self._settings.blocks in ("cross-state", "all"):
            twice = [share * each[:, part.twice] for share, part, each in zip(shares, parts, gradients)]
            for index, left in enumerate(twice):
                blocks += [
                    -(left[:, :, None] * right[:, None]).reshape(len(left), -1)
                    for right in twice[index + 1 :]
                ]
        return blocks


class Derivatives:
    """One class's. `once` and `twice` index parameters, and (`left`, `right`) the Hessian's entries."""

    def __init__(self, tangent: Tangent, settings: Space) -> None:
        self.tangent = tangent
        self.once = np.flatnonzero(tangent.of_kinds(settings.parameters) & (settings.order > 0))
        self.twice = np.flatnonzero(tangent.of_kinds(settings.second_parameters) & (settings.order > 1))
        self.left = self.right = self.twice
        if settings.blocks != "diagonal":
            _check_size(len(self.twice) ** 2 // 2)
            left, right = self.twice[np.array(np.triu_indices(len(self.twice)))]
            within = tangent.parameters["pdf"][left] == tangent.parameters["pdf"][right]
            kept = {"within-state": within, "cross-state": ~within, "all": within | ~within}[settings.blocks]
            self.left, self.right = left[kept], right[kept]
        self.size = 1 + len(self.once) + len(self.left)

    def of(self, posteriors: ClassPosteriors) -> list[Array]:
        """The log-likelihoods, the whole gradients, and the Hessians' entries, at a pass for each row."""
        tangent, counts = self.tangent, posteriors.expectations().counts()
        gradients = (counts @ tangent.jacobian.T).toarray()
        hessians = np.empty((len(gradients), len(self.left)))
        exposures = (counts @ tangent.exposure.T).toarray() if len(self.left) else gradients
        for row in np.unique(self.left).tolist():
            direction, entries = 1.0 * (np.arange(len(tangent)) == row), self.left == row
            covariances = posteriors.covariances(direction @ tangent.jacobian).counts() @ tangent.jacobian.T
            products = covariances.toarray() + tangent.curvature(gradients, exposures, direction)
            hessians[:, entries] = products[:, self.right[entries]]
        return [posteriors.log_likelihoods[:, None], gradients, hessians]


def _check_size(size: int) -> None:
    if size > MAX_FEATURES:
        raise DtkError(
            f"the vectors would have over {MAX_FEATURES} features; "
            "choose fewer --classes or --second-parameters, a lower --order, or --blocks=diagonal"
        )
