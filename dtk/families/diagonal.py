"""Gaussians with diagonal covariance."""

import numpy as np

from dtk.core.arrays import Array, packed
from dtk.core.jit import kernel
from dtk.families.family import MAX_FEATURE
from dtk.families.gaussian import LOG_2PI, Gaussian


class DiagonalGaussian(Gaussian):
    """The parameters are `dim` means, then `dim` variances."""

    name = "diag"

    @property
    def size(self) -> int:
        return 2 * self.dim

    def variances(self, parameters: Array) -> Array:
        return parameters[:, self.spread]

    def products(self, left: Array, right: Array) -> Array:
        return left * right

    def frames(self, feats: Array) -> Array:
        """In one pass, which is several times quicker. The general way says what is wrong, if anything is."""
        if len(feats) and feats.shape[1] == self.dim:
            frames = np.empty((len(feats), self.size + 1), np.float32)
            if _fill_frames(packed(feats, np.float32), np.full(self.dim, self.origin, np.float32), frames):
                return frames
        return super().frames(feats)

    def sample(self, parameters: Array, rng: np.random.Generator) -> Array:
        return rng.normal(self.means(parameters), np.sqrt(self.variances(parameters)))

    def natural(self, parameters: Array) -> Array:
        precision = 1 / self.variances(parameters)
        return np.hstack(((self.means(parameters) - self.origin) * precision, -0.5 * precision))

    def log_normaliser(self, parameters: Array) -> Array:
        centred, variances = self.means(parameters) - self.origin, self.variances(parameters)
        distance = np.einsum("cd,cd->c", centred, centred / variances)
        return 0.5 * (distance + np.log(variances).sum(axis=1) + self.dim * LOG_2PI)

    def valid(self, parameters: Array) -> bool:
        return bool(self.variances(parameters).min() > 0)

    def to_kaldi(self, parameters: Array) -> tuple[Array, Array]:
        """What Kaldi stores, in float32: the means over the variances, and the inverse variances."""
        precision = (1 / self.variances(parameters)).astype(np.float32)
        return (self.means(parameters) * precision).astype(np.float32), precision

    def from_kaldi(self, scaled_means: Array, precision: Array) -> Array:
        parameters = np.empty((len(precision), self.size))
        np.divide(scaled_means, precision, out=self.means(parameters), dtype=float)
        np.divide(1, precision, out=self.variances(parameters), dtype=float)
        return parameters

    def storable(self, parameters: Array) -> Array:
        return self.from_kaldi(*self.to_kaldi(parameters))

    def stiffness(self, parameters: Array, excess: Array) -> Array:
        """The larger root of v k^2 + second k - first^2, in the worst dimension."""
        first, second = self._about_mean(parameters, excess)
        variances = self.variances(parameters)
        return ((np.sqrt(second**2 + 4 * variances * first**2) - second) / variances).max(axis=1) / 2

    def floored(self, eta: Array, pooled: Array, share: float) -> Array:
        parameters = self.from_mean_parameters(eta)
        variances = self.variances(parameters)
        np.maximum(variances, self._variance_floor(pooled, share), out=variances)
        return parameters

    def free(self, parameters: Array) -> Array:
        return np.hstack((self.means(parameters), np.log(self.variances(parameters))))

    def from_free(self, free: Array) -> Array:
        return np.hstack((self.means(free), np.exp(free[:, self.spread])))

    def free_gradient(self, parameters: Array, excess: Array) -> Array:
        first, second = self._about_mean(parameters, excess)
        variances = self.variances(parameters)
        return np.hstack((first / variances, second / (2 * variances)))

    def free_scale(self, parameters: Array) -> Array:
        deviations = np.sqrt(self.variances(parameters))
        return np.hstack((deviations, np.full_like(deviations, np.sqrt(2))))


@kernel
def _fill_frames(feats: Array, origin: Array, frames: Array) -> bool:
    """Returns whether the features are within the limit."""
    dim, is_sound = len(origin), True
    for frame in range(len(feats)):
        for k in range(dim):
            frames[frame, k] = feats[frame, k] - origin[k]
            is_sound &= abs(feats[frame, k]) < np.float32(MAX_FEATURE)
        for k in range(dim):
            frames[frame, np.uint64(dim + k)] = (feats[frame, k] - origin[k]) ** 2
        frames[frame, -1] = 1.0
    return is_sound
