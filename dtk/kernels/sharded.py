"""Conditional maximum likelihood for an augmented classifier, as sums over shards and a gradient step."""

from dataclasses import replace

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.errors import DtkError
from dtk.core.stats import Counts, Stats
from dtk.kernels.augmented import LEAD, Augmented
from dtk.kernels.conditional import disputed_sums, gradient_sums
from dtk.kernels.penalty import Penalised

_SIDES = "gradient", "curvature"  # In each, a Counts holds the class weights' sums, and then the flat counts.


def augmented_stats(model: Augmented, batch: Batch, labels: Array, margin: float) -> Stats:
    shortlist = model.form.shortlist(model.base, batch)
    part = shortlist, shortlist.classes == labels[:, None]
    objective, of_classes, counts, _ = gradient_sums(model, margin, False, part)
    disputed, squares = disputed_sums(model, part)
    sides = dict(zip(_SIDES, (Counts(of_classes, counts), Counts(squares, disputed))))
    totals = {"objective": objective, "frames": len(batch.feats), "utterances": len(batch)}
    return Stats(model.fingerprint, sides, totals)


def augmented_step(model: Augmented, stats: Stats, kinds: str, l2: float, step: float) -> Augmented:
    """Only the weights of derivatives of these `kinds` move, besides the classes' own."""
    shapes = model.class_weights.shape, model.direction.shape
    found = {name: (each.components.shape, each.transitions.shape) for name, each in stats.sides.items()}
    if found != dict.fromkeys(_SIDES, shapes):
        raise DtkError("the statistics do not have the model's shape")
    gradient, curvature = (stats.sides[name] for name in _SIDES)
    scale = model.form.scale(stats.totals["frames"] / stats.totals["utterances"])
    space = Penalised(model.tangent, kinds, curvature.transitions, l2, scale)
    move = space.gradient(space.vector(model.alpha), model.tangent.jacobian @ gradient.transitions)
    of_classes = gradient.components / (1 + np.abs(curvature.components))
    of_classes[:, LEAD] = 0
    return replace(
        model,
        alpha=model.alpha + step * space.alpha(move),
        class_weights=model.class_weights + step * of_classes,
    )
