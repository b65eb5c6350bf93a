"""Conditional maximum likelihood for an augmented classifier: in alpha, and then in the base model too."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.checks import check_not_negative
from dtk.core.errors import DtkError
from dtk.criteria.on_classes import Margin, class_mmi
from dtk.families.family import InvalidParameters
from dtk.kernels.augmented import BIAS, LIKELIHOOD, Augmented, Form
from dtk.kernels.penalty import Penalised
from dtk.kernels.shortlist import PART_FRAMES, Map, Shortlist
from dtk.kernels.tangent import Tangent, check_kinds
from dtk.models.classifier import Classifier
from dtk.models.classifier_training import natural_scale
from dtk.models.hmm import Hmm
from dtk.update.lbfgs import Point, maximise

log = logging.getLogger(__name__)
_DISPUTED = 0.3  # About this share of a class's data is in doubt. It sets step lengths, not the optimum.


@dataclass(frozen=True)
class Augmentation:
    """The score space of an augmented classifier."""

    parameters: Annotated[str, "Use derivatives in means, variances, weights, transitions (mvwt)."] = "mvwt"
    competitors: Annotated[int, "Only this many of the base model's best classes compete."] = 8
    length_power: Annotated[float, "Divide the features by the sequence's length to this power."] = 0.5
    least_posterior: Annotated[float, "Drop smaller component posteriors, to save memory and time."] = 0.02
    l2: Annotated[float, "The L2 penalty on the weights of the whitened derivatives."] = 10.0
    sharpness: Annotated[float, "Raise the densities to this power; below 1, components share more."] = 1.0

    def __post_init__(self) -> None:
        check_kinds(self.parameters, "--parameters")
        check_not_negative(l2=self.l2)
        self.form(0.0)

    def form(self, centre: float) -> Form:
        return Form(self.competitors, self.length_power, self.least_posterior, centre, self.sharpness)


@dataclass(frozen=True)
class Conditional:
    num_iters: Annotated[int, "L-BFGS steps in the weights, unless the objective stops growing first."] = 15
    joint_iters: Annotated[int, "Further steps that also move the base model's parameters."] = 0
    margin: Margin = 0.0

    def __post_init__(self) -> None:
        check_not_negative(num_iters=self.num_iters, joint_iters=self.joint_iters, margin=self.margin)


class Examples:
    """Labelled sequences, with their shortlists. `right` marks each one's label, if it made the list."""

    def __init__(
        self, base: Classifier[Hmm], batch: Batch, labels: Array, settings: Augmentation, apply: Map = map
    ) -> None:
        runs, parts = zip(*batch.parts(PART_FRAMES))
        self.shortlists: list[Shortlist] = list(apply(partial(settings.form(0.0).shortlist, base), parts))
        self.right = [each.classes == labels[run, None] for run, each in zip(runs, self.shortlists)]
        best = sum(each.log_likelihoods[:, 0].sum() for each in self.shortlists)
        self.form = settings.form(float(best / len(batch.feats)))
        self.scale = self.form.scale(float(batch.lengths.mean()))
        if not (listed := sum(int(each.sum()) for each in self.right)):
            raise DtkError("no sequence's label is among its competitors: are these the base model's labels?")
        log.info("%d of %d sequences have their label among the competitors", listed, len(batch))


class Objective:
    """The sum of ln P(label | sequence), less the penalty. Its vector is a move from the base classifier."""

    def __init__(
        self,
        base: Classifier[Hmm],
        batch: Batch,
        labels: Array,
        settings: Augmentation,
        apply: Map = map,
        margin: float = 0.0,
    ) -> None:
        self._margin = margin
        self._examples = examples = Examples(base, batch, labels, settings, apply)
        self._apply, form, tangent = apply, examples.form, Tangent.of(base.model)
        scale = min(base.scale, natural_scale(base, batch))
        class_weights = np.zeros((len(base.classes), 3))
        class_weights[:, BIAS] = scale * np.log(base.priors)
        class_weights[:, LIKELIHOOD] = weight = scale * batch.lengths.mean() ** form.length_power
        self._start = Augmented(base, tangent, form, class_weights, np.zeros(len(tangent)))

        parts = map(partial(disputed_sums, self._start), zip(examples.shortlists, examples.right))
        counts, squares = map(np.add.reduce, zip(*parts))
        self._alpha = Penalised(tangent, settings.parameters, counts, settings.l2, examples.scale)
        self._class_steps, self._shared_step = (
            (1 + squares[:, :2]) ** -0.5,
            weight / np.sqrt(_DISPUTED * len(batch)),
        )
        self._weight = weight
        self.size = self._alpha.size + self._class_steps.size + 1
        self.joint_size = self.size + self._alpha.size

    def __call__(self, vector: Array) -> Point[Augmented] | None:
        """A vector of `joint_size` also moves the base model, which pays the same penalty for its effect."""
        in_alpha, by_class, shared, in_base = np.split(vector, [self._alpha.size, self.size - 1, self.size])
        model, shortlists = self._start, self._examples.shortlists
        if len(in_base):
            try:
                base = replace(
                    model.base, model=model.tangent.moved(self._alpha.alpha(in_base) / self._weight)
                )
                model = replace(model, base=base, tangent=Tangent.of(base.model))
                shortlists = list(self._apply(lambda old: old.under(base), shortlists))
            except InvalidParameters:
                return None
        class_weights = model.class_weights.copy()
        class_weights[:, :2] += by_class.reshape(-1, 2) * self._class_steps
        class_weights[:, LIKELIHOOD] += shared * self._shared_step
        model = replace(model, class_weights=class_weights, alpha=self._alpha.alpha(in_alpha))

        parts = self._apply(
            partial(gradient_sums, model, self._margin, bool(len(in_base))),
            zip(shortlists, self._examples.right),
        )
        value, of_classes, counts, base_counts = map(np.add.reduce, zip(*parts))
        tangent = model.tangent
        gradients = tangent.jacobian @ counts
        blocks = [
            self._alpha.gradient(in_alpha, gradients),
            (of_classes[:, :2] * self._class_steps).ravel(),
            [of_classes[:, LIKELIHOOD].sum() * self._shared_step],
        ]
        value -= self._alpha.penalty(in_alpha)
        if len(in_base):
            curved = tangent.curvature(gradients, tangent.exposure @ counts, model.alpha)
            blocks.append(
                self._alpha.gradient(in_base, (tangent.jacobian @ base_counts + curved) / self._weight)
            )
            value -= self._alpha.penalty(in_base)
        return Point(vector, value, np.concatenate(blocks), model)


def disputed_sums(model: Augmented, part: tuple[Shortlist, Array]) -> tuple[Array, Array]:
    """The counts that give the objective's rough curvature in alpha, and that in the class weights."""
    (shortlist, right), squares = part, np.zeros(model.class_weights.shape)
    # Frames are far from independent: a sequence's derivative grows more like T than its root.
    spread = model.form.norms(shortlist) ** 2 * shortlist.batch.lengths[:, None]
    np.add.at(squares, shortlist.classes[right], _DISPUTED * model.form.zeroth_order(shortlist)[right] ** 2)
    return shortlist.occupancies.total((_DISPUTED * right * spread).ravel()), squares


def gradient_sums(
    model: Augmented, margin: float, joint: bool, part: tuple[Shortlist, Array]
) -> tuple[float, Array, Array, Array]:
    """The objective, its gradient in the class weights, and the counts that give those in alpha and base."""
    shortlist, right = part
    listed = right.sum(axis=1)
    values, slopes = class_mmi(model.scores(shortlist), right.argmax(axis=1), margin)
    slopes *= listed[:, None]
    of_classes = np.zeros(model.class_weights.shape)
    np.add.at(of_classes, shortlist.classes, slopes[..., None] * model.form.zeroth_order(shortlist))
    weights, base_counts = (slopes * model.form.norms(shortlist)).ravel(), np.zeros(0)
    if joint:
        direct = shortlist.occupancies.total(
            weights * model.class_weights[shortlist.classes.ravel(), LIKELIHOOD]
        )
        base_counts = direct / model.form.sharpness + shortlist.covariances(model.direction).total(weights)
        # The sharpness spares the transitions.
        base_counts[: model.base.model.mixtures.rows.size] *= model.form.sharpness
    return float(values @ listed), of_classes, shortlist.occupancies.total(weights), base_counts


def conditional_steps(
    objective: Objective, settings: Conditional = Conditional()
) -> Iterator[Point[Augmented]]:
    """The start, which decides much as the base classifier does, and each better point."""
    point = objective(np.zeros(objective.size))
    assert point
    yield point
    for size, steps in (objective.size, settings.num_iters), (objective.joint_size, settings.joint_iters):
        if steps and (start := objective(np.pad(point.vector, (0, size - len(point.vector))))):
            for move in islice(maximise(objective, start, first_step=0.3), steps):
                point = move.point
                yield point


def train_conditional(
    base: Classifier[Hmm],
    batch: Batch,
    labels: Array,
    space: Augmentation = Augmentation(),
    settings: Conditional = Conditional(),
    apply: Map = map,
) -> Augmented:
    """Labels index `base.classes`, and each sequence must pass `base.check`."""
    objective = Objective(base, batch, labels, space, apply, settings.margin)
    for number, point in enumerate(conditional_steps(objective, settings)):
        log.info("iteration %d: penalised objective %.4f per sequence", number, point.value / len(batch))
    return point.detail
