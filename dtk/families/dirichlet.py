"""Proportions that sum to one."""

import numpy as np

from dtk.core.arrays import Array
from dtk.families.family import Family, InvalidParameters

_NEWTON_STEPS = 100


class Dirichlet(Family):
    """The parameters are the concentrations a, which are also theta. T(x) = ln x and b(x) = 1 / prod x.

    eta is a mean parameter exactly when its gap, -ln sum exp(eta), is positive.
    """

    name = "dirichlet"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dim < 2:
            raise InvalidParameters("a dirichlet distribution needs at least 2 dimensions")

    @property
    def support(self) -> str:
        return "positive numbers that sum to 1"

    def supports(self, feats: Array) -> Array:
        return (feats > 0).all(axis=1) & (np.abs(feats.sum(axis=1) - 1) < 1e-3)

    def statistics(self, feats: Array) -> Array:
        return np.log(feats / feats.sum(axis=1, keepdims=True, dtype=float))

    def log_base(self, feats: Array) -> Array:
        return -self.statistics(feats).sum(axis=1)

    def sample(self, parameters: Array, rng: np.random.Generator) -> Array:
        draws = np.maximum(rng.gamma(parameters), np.finfo(np.float32).tiny)
        return draws / draws.sum(axis=1, keepdims=True)

    def natural(self, parameters: Array) -> Array:
        return parameters

    def log_normaliser(self, parameters: Array) -> Array:
        from scipy.special import gammaln

        return gammaln(parameters).sum(axis=1) - gammaln(parameters.sum(axis=1))

    def mean_parameters(self, parameters: Array) -> Array:
        from scipy.special import digamma

        return digamma(parameters) - digamma(parameters.sum(axis=1, keepdims=True))

    def from_mean_parameters(self, eta: Array) -> Array:
        """Newton's method; the Hessian is a diagonal plus a constant."""
        gap = _gap(eta)
        # From below, Newton's method only doubles a concentration each step, so none starts near 0.
        a = np.maximum((self.dim - 1) * np.exp(eta + gap) / (2 * gap), 0.5 / np.maximum(-eta, 1))
        for _ in range(_NEWTON_STEPS):
            residual, curvature = eta - self.mean_parameters(a), _trigamma(a)
            coupling = 1 / _trigamma(_total(a)) - _total(1 / curvature)
            step = (residual + _total(residual / curvature) / coupling) / curvature
            shrinkage = (-step / a).max(axis=1, keepdims=True)
            a = a + step / np.maximum(2 * shrinkage, 1)
            if np.all(np.abs(step) < 1e-8 * a):
                break
        return a

    def stiffness(self, parameters: Array, excess: Array) -> Array:
        """1 / h for the h > 0 that closes the gap of eta + h excess, by Newton's method from above."""
        eta, stiffness = self.mean_parameters(parameters), np.zeros(len(parameters))
        bounded = (excess > 1e-100).any(axis=1)
        eta, excess = eta[bounded], excess[bounded]
        h = 1 / (-excess / eta).max(axis=1, keepdims=True)
        for _ in range(_NEWTON_STEPS):
            gap = _gap(moved := eta + h * excess)
            h += gap / _total(np.exp(moved + gap) * excess)
            if np.all(gap > -1e-13):
                break
        stiffness[bounded] = 1 / h[:, 0]
        return stiffness

    def floored(self, eta: Array, pooled: Array, share: float) -> Array:
        """The gap is proportional to the variance, when that is small."""
        floor = max(share * _gap(pooled[None]).item(), 1e-5)
        return self.from_mean_parameters(eta - np.maximum(floor - _gap(eta), 0))

    def free_gradient(self, parameters: Array, excess: Array) -> Array:
        return parameters * excess

    def free_scale(self, parameters: Array) -> Array:
        return 1 / (parameters * np.sqrt(_trigamma(parameters)))


def _total(rows: Array) -> Array:
    return rows.sum(axis=1, keepdims=True)


def _gap(eta: Array) -> Array:
    return -np.logaddexp.reduce(eta, axis=1, keepdims=True)


def _trigamma(values: Array) -> Array:
    from scipy.special import zeta

    return zeta(2, values)
