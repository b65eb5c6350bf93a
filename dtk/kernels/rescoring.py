"""A conditional augmented model for continuous speech, which rescores the hypotheses of its base model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Annotated

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import check_not_negative
from dtk.core.lattice import Lattice
from dtk.core.scores import Scores
from dtk.core.stats import Stats
from dtk.core.weights import Weights
from dtk.infer.accumulate import component_weights
from dtk.infer.scorer import rescore, score_entries
from dtk.io.files import Name
from dtk.io.stats import Sums, write_sums
from dtk.kernels.augmented import read_weights
from dtk.kernels.occupancies import entry_projections, unflattened
from dtk.kernels.penalty import Penalised
from dtk.kernels.tangent import Tangent, check_kinds, flat
from dtk.models.hmm import Hmm
from dtk.update.lbfgs import Point
from dtk.update.loop import Evaluate, Iteration, iterate, searched
from dtk.update.trainable import acoustic_scale, check_not_empty, side

_KIND = "rescorer"


@dataclass(frozen=True, eq=False)
class Rescorer:
    """A path's acoustic score is ln p + alpha . grad ln p, where p is its likelihood given its states."""

    tangent: Tangent  # of the base model
    alpha: Array

    @classmethod
    def read(cls, name: Name | None, base: Hmm) -> "Rescorer":
        """Without a name, the one that scores as the base model does."""
        tangent = Tangent.of(base)
        if name is None:
            return cls(tangent, np.zeros(len(tangent)))
        return cls(tangent, read_weights(name, _KIND, base, {"alpha": (1, len(tangent))})[0][0])

    def write(self, name: Name) -> None:
        write_sums(name, Sums(_KIND, self.tangent.model.fingerprint, {"alpha": self.alpha}))

    @cached_property
    def fingerprint(self) -> str:
        return sha256(self.tangent.model.fingerprint.encode() + self.alpha.tobytes()).hexdigest()[:16]

    @cached_property
    def _rows(self) -> Array:
        return unflattened(self.alpha @ self.tangent.jacobian, *self.tangent.model.mixtures.rows.shape)[0]

    def augmented(self, scores: Scores, *lattices: Lattice) -> Scores:
        """The base model's scores, augmented. They hold only for what these lattices' paths use."""
        entries = Weights.joined([Weights.from_arcs(each, np.ones(each.num_arcs)) for each in lattices])
        frame, component, value = component_weights(scores, entries)
        cells, size = (
            frame * scores.num_pdfs + self.tangent.model.mixtures.owners[component],
            scores.num_frames * scores.num_pdfs,
        )
        gains = value * entry_projections(scores.frames, self._rows, frame, component)
        table = np.bincount(cells, gains, size) / np.maximum(np.bincount(cells, value, size), 0.5)
        table = table.reshape(scores.num_frames, -1)
        table[entries.frame, scores.pdfs[entries.transition]] += score_entries(
            scores, entries.frame, entries.transition
        )
        return replace(Scores.from_table(table, scores.pdfs), base=scores.base)

    def rescore(self, lattice: Lattice, feats: Array) -> Lattice:
        return rescore(lattice, self.augmented(self.tangent.model.score(feats), lattice))


@dataclass(frozen=True)
class Prior:
    parameters: Annotated[str, "Use derivatives in means, variances, weights (mvw)."] = "mvw"
    l2: Annotated[float, "The L2 penalty on the weights, as frames for each component."] = 20.0

    def __post_init__(self) -> None:
        check_kinds(self.parameters, "--parameters", "mvw")
        check_not_negative(l2=self.l2)


class LatticeObjective:
    """A criterion over the acoustic scale, less the penalty. Steps are scaled by the first statistics."""

    def __init__(self, start: Rescorer, stats: Stats, prior: Prior) -> None:
        check_not_empty(stats)
        self._tangent = start.tangent
        self._space = Penalised(start.tangent, prior.parameters, np.add(*self._sides(stats)), prior.l2)
        self.start = self.point(self._space.vector(start.alpha), start, stats)

    def model(self, vector: Array) -> Rescorer:
        return Rescorer(self._tangent, self._space.alpha(vector))

    def point(self, vector: Array, model: Rescorer, stats: Stats) -> Point[tuple[Rescorer, Stats]]:
        value = stats.totals["objective"] / acoustic_scale(stats) - self._space.penalty(vector)
        gradient = self._tangent.jacobian @ np.subtract(*self._sides(stats))
        return Point(vector, value, self._space.gradient(vector, gradient), (model, stats))

    def _sides(self, stats: Stats) -> list[Array]:
        base = self._tangent.model
        return [
            flat(side(base, replace(stats, fingerprint=base.fingerprint), name)) for name in ("num", "den")
        ]


def rescorer_steps(
    rescorer: Rescorer, evaluate: Evaluate[Rescorer], num_iters: int, prior: Prior = Prior()
) -> Iterator[Iteration[Rescorer]]:
    """`loop.iterate` by L-BFGS."""

    def method(start: Iteration[Rescorer]) -> Iterator[Iteration[Rescorer]]:
        return searched(LatticeObjective(rescorer, start.stats, prior), evaluate)

    return iterate(rescorer, evaluate, method, num_iters)
