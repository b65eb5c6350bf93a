"""Mixture weights and transition probabilities: both are multinomials of varying length."""

from dataclasses import dataclass, replace

import numpy as np

from dtk.core.arrays import Array
from dtk.core.stats import Counts
from dtk.hmm.transitions import Transitions
from dtk.update.trainable import Model, Trainable


@dataclass(frozen=True, eq=False)
class Proportions:
    """The entries that share a row number are one distribution."""

    flag: str  # w or t
    values: Array
    rows: Array

    @classmethod
    def of(cls, model: Trainable, flag: str) -> "Proportions":
        """A model's weights (w) or transitions (t), by component or by transition id less 1."""
        if flag == "w":
            return cls(flag, model.mixtures.weights, model.mixtures.owners)
        log_probs = model.transitions.log_probs[1:].astype(np.float32).astype(float)
        return cls(flag, np.exp(log_probs.clip(-80, 0)), model.transitions.rows[1:])

    @classmethod
    def chosen(cls, model: Trainable, flags: str) -> list["Proportions"]:
        return [cls.of(model, flag) for flag in "wt" if flag in flags]

    def counts(self, counts: Counts) -> Array:
        return counts.occupancy if self.flag == "w" else counts.transitions[1:]

    def totals(self, entries: Array) -> Array:
        """For each entry, the sum over its row."""
        return np.bincount(self.rows, entries)[self.rows]

    def normalised(self, entries: Array) -> Array:
        return entries / self.totals(entries)

    def excess(self, counts: Array) -> Array:
        """The gradient in the logits."""
        return counts - self.totals(counts) * self.values

    def stiffness(self, excess: Array) -> Array:
        """For each entry, the least k for which its whole row of values + excess / k stays positive."""
        worst = np.zeros(self.rows.max() + 1)
        np.maximum.at(worst, self.rows, -excess / self.values)
        return worst[self.rows]


def with_probabilities(transitions: Transitions, values: Array) -> Transitions:
    return transitions.with_log_probs(np.concatenate(([0], np.log(values))).astype(np.float32))


def rebuilt(model: Model, parameters: Array, proportions: dict[str, Array]) -> Model:
    """The model with new component parameters, and with new values for the flags in `proportions`."""
    transitions, mixtures = model.transitions, model.mixtures
    if "t" in proportions:
        transitions = with_probabilities(transitions, proportions["t"])
    weights = proportions.get("w", mixtures.weights)
    return model.with_parameters(transitions, replace(mixtures, parameters=parameters, weights=weights))
