"""What scoring, maximum likelihood and the growth transform need from an exponential family."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError, UnusableUtterance

MAX_STATISTICS = 65536
MAX_FEATURE = 1e12  # Squares, times precisions, must fit in a float32 score.


class InvalidParameters(DtkError):
    """The numbers do not describe distributions."""


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """The distributions p(x) = b(x) exp(theta . T(x) - A(theta)) over frames of `dim` numbers.

    Methods take many distributions at once, a row each, with `size` columns in any of these forms:

        parameters        the usual ones, which models store: means and variances, rates, ...
        natural           theta
        mean_parameters   eta = E[T(x)]
        free              unconstrained coordinates, for gradient methods
        excess            t - n eta for the weighted sums n of 1 and t of T(x): the gradient in theta
    """

    name: ClassVar[str]
    dim: int

    def __post_init__(self) -> None:
        if self.dim < 1 or not 1 <= self.size <= MAX_STATISTICS:
            raise InvalidParameters(
                f"a {self.name} distribution of dimension {self.dim} has {self.size} statistics, "
                f"outside the limits of 1 to {MAX_STATISTICS}"
            )

    @classmethod
    def of_shape(cls, dim: int, size: int) -> Self:
        """The family with this many features and statistics, where `dim` does not settle `size`."""
        return cls(dim)

    @property
    def size(self) -> int:
        """The length of T(x)."""
        return self.dim

    @property
    def spread(self) -> slice | None:
        """The columns of the parameters that are variances, if it has any."""
        return None

    # Frames

    def check(self, feats: Array) -> None:
        """Refuse frames (numbered from 0) that no distribution of the family can produce."""
        if not len(feats):
            raise UnusableUtterance("it has no frames")
        if feats.shape[1] != self.dim:
            raise DtkError(f"the features have dimension {feats.shape[1]}, but the model has {self.dim}")
        if not (feats.min() > -MAX_FEATURE and feats.max() < MAX_FEATURE):
            frame, column = np.argwhere(~(np.abs(feats) < MAX_FEATURE))[0]
            raise UnusableUtterance(f"frame {frame} holds the value {feats[frame, column]:g}")
        if not (inside := self.supports(feats)).all():
            frame = np.argwhere(~inside)[0, 0]
            raise UnusableUtterance(f"frame {frame} is outside the {self.name} support: {self.support}")

    @property
    def support(self) -> str:
        """The support, in words."""
        return "finite numbers"

    def supports(self, feats: Array) -> Array:
        """Whether each frame, or each number in it, is in the support."""
        return np.ones(1, bool)

    def statistics(self, feats: Array) -> Array:
        """T(x) for each frame."""
        return feats

    def frames(self, feats: Array) -> Array:
        """Each checked frame's T(x), then a 1: `Scores.frames`."""
        self.check(feats)
        frames = np.empty((len(feats), self.size + 1), np.float32)
        frames[:, :-1], frames[:, -1] = self.statistics(feats), 1
        return frames

    def log_base(self, feats: Array) -> Array:
        """ln b(x) for each frame."""
        return np.zeros(len(feats))

    @abstractmethod
    def sample(self, parameters: Array, rng: np.random.Generator) -> Array:
        """One frame from each distribution."""

    # Parameters

    @abstractmethod
    def natural(self, parameters: Array) -> Array:
        """theta."""

    @abstractmethod
    def log_normaliser(self, parameters: Array) -> Array:
        """A(theta)."""

    def mean_parameters(self, parameters: Array) -> Array:
        """eta, the gradient of A."""
        return parameters

    def from_mean_parameters(self, eta: Array) -> Array:
        """The parameters with these mean parameters: for a sample's mean of T(x), its ML estimate."""
        return eta

    def expected_log_density(self, parameters: Array, eta: Array) -> Array:
        """theta . eta - A(theta): the mean of ln p(x) - ln b(x) over data whose mean of T(x) is eta."""
        return np.einsum("cs,cs->c", self.natural(parameters), eta) - self.log_normaliser(parameters)

    def valid(self, parameters: Array) -> bool:
        """Whether every row, known to be finite, is a distribution."""
        return bool(parameters.min() > 0)

    def storable(self, parameters: Array) -> Array:
        """The parameters as they come back from a model file."""
        return parameters

    def centred_on_data(self, feats: Array) -> Self:
        """The same family, with T(x) shifted if that keeps precision on such frames."""
        return self

    def centred_on(self, parameters: Array) -> Self:
        """The same family, with T(x) shifted if that keeps precision under these distributions."""
        return self

    # Updates

    def stiffness(self, parameters: Array, excess: Array) -> Array:
        """The k >= 0 such that eta + excess / k' is a mean parameter exactly when k' > k.

        This one serves families whose mean parameters need only be positive.
        """
        return np.maximum((-excess / self.mean_parameters(parameters)).max(axis=1), 0)

    def smallest_d(self, parameters: Array, excess: Array, count: Array) -> Array:
        """Dmin: the growth transform eta + excess / (count + D) is valid exactly when D is larger."""
        return self.stiffness(parameters, excess) - count

    def floored(self, eta: Array, pooled: Array, share: float) -> Array:
        """The parameters for eta, kept from degenerating by a share of `pooled`, the whole data's eta."""
        return self.from_mean_parameters(np.maximum(eta, share * np.where(pooled > 0, pooled, 1)))

    def restricted(self, old: Array, new: Array, flags: str) -> Array:
        """The estimate `new` when only the parameters in `flags` (m, v) may differ from `old`."""
        return new if "m" in flags else old

    def with_spread(self, parameters: Array, donors: Array) -> Array:
        """The parameters with the donors' variances, for a family that has any."""
        joined = parameters.copy()
        joined[:, self.spread] = donors[:, self.spread]
        return joined

    def split(self, parameters: Array, shift: Array) -> tuple[Array, Array]:
        """Two distributions for each, `shift` standard deviations to either side, with the same variances."""
        free, move = self.free(parameters), shift * self.free_scale(parameters)
        if self.spread:
            move[:, self.spread] = 0
        return self.from_free(free + move), self.from_free(free - move)

    def free(self, parameters: Array) -> Array:
        """Unconstrained coordinates."""
        return np.log(parameters)

    def from_free(self, free: Array) -> Array:
        return np.exp(free)

    @abstractmethod
    def free_gradient(self, parameters: Array, excess: Array) -> Array:
        """The gradient in the free coordinates, from that in theta."""

    @abstractmethod
    def free_scale(self, parameters: Array) -> Array:
        """About one standard deviation in each free coordinate: its Fisher information to the -1/2."""
