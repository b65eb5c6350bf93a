"""The derivatives of a path's log probability L in an HMM's parameters. They are linear in the path's counts.

Counts are flat here: each component's sums of T(x) and its occupancy, and then each transition id's count.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.core.stats import Counts
from dtk.families.diagonal import DiagonalGaussian
from dtk.families.multinomial import Multinomial
from dtk.models.hmm import Hmm
from dtk.update.proportions import Proportions, rebuilt
from dtk.update.trainable import excess_of

Sparse = Any  # a scipy.sparse.csr_array
PARAMETER = np.dtype(
    [
        ("kind", "U1"),  # m, v, w or t; the parameters of a family without variances are all m
        ("pdf", "i4"),
        ("owner", "i4"),  # its component or, for t, its transition id
        ("group", "i8"),  # L has second derivatives only within a group
        ("probability", "f8"),  # of a logit; otherwise 0
        ("unit", "f8"),  # about one standard deviation: its Fisher information to the -1/2
    ]
)


def flat(counts: Counts) -> Array:
    return np.concatenate((counts.components.ravel(), counts.transitions))


def check_kinds(kinds: str, flag: str, allowed: str = "mvwt") -> None:
    if not kinds or set(kinds) - set(allowed):
        raise DtkError(f"{flag}={kinds} must be some of the letters {allowed}")


@dataclass(frozen=True, eq=False)
class Tangent:
    """The parameters are unconstrained: means and log variances, and the logits of every probability."""

    model: Hmm
    parameters: Array  # PARAMETER
    jacobian: Sparse  # (parameters, counts): grad L = jacobian @ counts
    exposure: Sparse  # (parameters, counts): the frames for which each parameter's distribution is used

    @classmethod
    def of(cls, model: Hmm) -> "Tangent":
        from scipy.sparse import vstack

        parameters, jacobians, exposures = zip(
            _of_components(model), _of_proportions(model, "w"), _of_proportions(model, "t")
        )
        return cls(model, np.concatenate(parameters), vstack(jacobians, "csr"), vstack(exposures, "csr"))

    def __len__(self) -> int:
        return len(self.parameters)

    def of_kinds(self, kinds: str) -> Array:
        return np.isin(self.parameters["kind"], list(kinds))

    def of_class(self, label: int) -> Array:
        transitions = self.model.transitions
        return np.isin(self.parameters["pdf"], transitions.pdfs[transitions.phones == label + 1])

    def selected(self, keep: Array) -> "Tangent":
        """`keep` must take whole pdfs."""
        return replace(
            self, parameters=self.parameters[keep], jacobian=self.jacobian[keep], exposure=self.exposure[keep]
        )

    def curvature(self, gradients: Array, exposures: Array, direction: Array) -> Array:
        """(Hess L) direction, for each row of `gradients` and `exposures`."""
        family, parameters = self.model.mixtures.family, self.parameters
        if not isinstance(family, DiagonalGaussian | Multinomial):
            raise DtkError(f"second derivatives need the diag or multinomial family, not {family.name}")
        shares = parameters["probability"]
        centred = direction - np.bincount(self._groups, shares * direction)[self._groups]
        product = -exposures * (shares * centred)
        if isinstance(family, DiagonalGaussian):
            means, spreads = (np.flatnonzero(parameters["kind"] == kind) for kind in "mv")
            frames, cross = exposures[..., means], -gradients[..., means]
            of_means, of_spreads = (
                -frames / parameters["unit"][means] ** 2,
                -gradients[..., spreads] - frames / 2,
            )
            product[..., means] = of_means * direction[means] + cross * direction[spreads]
            product[..., spreads] = cross * direction[means] + of_spreads * direction[spreads]
        return product

    def moved(self, step: Array) -> Hmm:
        """The model with `step` added to all its parameters. Raises InvalidParameters if they overflow."""
        mixtures, kinds = self.model.mixtures, self.parameters["kind"]
        free = mixtures.family.free(mixtures.parameters)
        with np.errstate(all="ignore"):
            parameters = mixtures.family.from_free(free + step[: free.size].reshape(free.shape))
        proportions = {
            each.flag: each.normalised(each.values * np.exp(step[kinds == each.flag].clip(-40, 40)))
            for each in Proportions.chosen(self.model, "wt")
        }
        return rebuilt(self.model, parameters, proportions)

    @cached_property
    def _groups(self) -> Array:
        return np.unique(self.parameters["group"], return_inverse=True)[1]


def _matrix(model: Hmm, rows: Array, places: Array, values: Array | float, num_rows: int) -> Sparse:
    from scipy.sparse import csr_array

    shape = num_rows, model.mixtures.rows.size + len(model.transitions.pdfs)
    entries = np.broadcast_to(values, rows.shape), (rows.astype(np.int32), places.astype(np.int32))
    return csr_array(entries, shape)


def _of_components(model: Hmm) -> tuple[Array, Sparse, Sparse]:
    mixtures = model.mixtures
    family, values, size = mixtures.family, mixtures.parameters, mixtures.family.size
    eta, entries = family.mean_parameters(values), []
    for place, count in enumerate(np.eye(size + 1)):
        response = family.free_gradient(values, excess_of(count[None], eta)).ravel()
        rows = np.flatnonzero(response)
        entries.append((rows, rows // size * (size + 1) + place, response[rows]))
    rows, places, responses = map(np.concatenate, zip(*entries))

    parameters, everyone = np.zeros(values.size, PARAMETER), np.arange(values.size)
    owners, columns = np.divmod(everyone, size)
    parameters["kind"] = np.where(columns >= family.spread.start, "v", "m") if family.spread else "m"
    parameters["pdf"], parameters["owner"] = mixtures.owners[owners], owners
    parameters["unit"] = family.free_scale(values).ravel()
    if isinstance(family, Multinomial):
        parameters["group"], parameters["probability"] = 3 * (everyone // family.symbols), values.ravel()
    exposure = _matrix(model, everyone, owners * (size + 1) + size, 1.0, values.size)
    return parameters, _matrix(model, rows, places, responses, values.size), exposure


def _of_proportions(model: Hmm, kind: str) -> tuple[Array, Sparse, Sparse]:
    each, (components, width) = Proportions.of(model, kind), model.mixtures.rows.shape
    parameters, everyone = np.zeros(len(each.values), PARAMETER), np.arange(len(each.values))
    if kind == "w":
        owners, pdfs, places = everyone, model.mixtures.owners, everyone * width + width - 1
    else:
        owners, pdfs, places = everyone + 1, model.transitions.pdfs[1:], components * width + everyone + 1
    parameters["kind"], parameters["pdf"], parameters["owner"] = kind, pdfs, owners
    parameters["group"], parameters["probability"] = 3 * each.rows + " wt".index(kind), each.values
    parameters["unit"] = np.maximum(each.values, 0.1) ** -0.5  # The cap keeps a rare event from dominating.
    exposure = _matrix(model, each.rows, places, 1.0, each.rows.max() + 1)[each.rows]
    own = _matrix(model, everyone, places, 1.0, len(everyone))
    return parameters, (own - exposure.multiply(each.values[:, None])).tocsr(), exposure
