"""Two words of two states each, and five-frame utterances: small enough to enumerate every path."""

import numpy as np
from scipy.special import logsumexp, softmax

from dtk.core.stats import Counts, Stats
from dtk.families.diagonal import DiagonalGaussian
from dtk.families.mixtures import Mixtures
from dtk.hmm.topology import Topology, left_to_right
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import Tree
from dtk.models.hmm import Hmm
from tests.families.examples import example

FRAMES = 5


def transitions_for(words, states):
    topology = Topology({word + 1: left_to_right(states) for word in range(words)})
    return Transitions.from_tree(topology, Tree.monophone(topology))


def gaussian_hmm(transitions, means, variances):
    """The model with one diagonal Gaussian for each pdf, from (pdfs, dim) arrays."""
    return Hmm(
        transitions, Mixtures.single(DiagonalGaussian(np.shape(means)[1]), np.hstack((means, variances)))
    )


TRANSITIONS = transitions_for(2, 2)
# (word, path, frame). Pdf p stays by transition id 2p + 1 and leaves by 2p + 2.
PATHS = np.array([[1] * stay + [2] + [3] * (3 - stay) + [4] for stay in range(4)]) + np.array([[[0]], [[4]]])


def random_model(name, seed=0, variety=0.5):
    family, parameters = example(name, 8, np.random.default_rng(seed), variety)
    return Hmm(TRANSITIONS, Mixtures(family, parameters, [0.4, 0.6] * 4, np.arange(0, 9, 2)))


class Task:
    """Data from one random model; `model` is another."""

    def __init__(self, name, scale=0.5, utterances=120):
        rng = np.random.default_rng(1)
        self.model, self.scale, self.words = random_model(name), scale, np.arange(utterances) % 2
        pdfs = TRANSITIONS.pdfs[PATHS[self.words, rng.integers(4, size=utterances)]]
        self.feats = random_model(name, seed=2).mixtures.sample(pdfs.ravel(), rng).astype(np.float32)

    def mmi(self, model):
        return self._stats(model, self.scale, discriminative=True)

    def ml(self, model):
        return self._stats(model, 1.0, discriminative=False)

    def _stats(self, model, scale, discriminative):
        scores, owners = model.score(self.feats), model.mixtures.owners
        frames, count = scores.frames.astype(float), len(self.words)
        components = frames @ scores.rows.T.astype(float)
        table = np.logaddexp.reduceat(components, scores.offsets[:-1], axis=1)
        by_id = (table[:, scores.pdfs] + model.transitions.log_probs).reshape(count, FRAMES, -1)
        uses = np.eye(len(scores.pdfs))[PATHS]
        paths = scale * np.einsum("uti,wpti->uwp", by_id, uses)
        own = np.where(np.eye(2)[self.words, :, None], paths, -np.inf)

        def counts(path_scores):
            weights = np.einsum("uwp,wpti->uti", softmax(path_scores, axis=(1, 2)), uses).reshape(
                len(frames), -1
            )
            shares = (weights @ (scores.pdfs[:, None] == owners)) * np.exp(components - table[:, owners])
            return Counts(shares.T @ frames, weights.sum(axis=0))

        objective = logsumexp(own, axis=(1, 2)).sum() - discriminative * logsumexp(paths, axis=(1, 2)).sum()
        num, den = counts(own), counts(paths)
        sides = {"ml": num} | (
            {"num": num, "den": den, "mmi_num": num, "mmi_den": den} if discriminative else {}
        )
        totals = {"objective": objective, "frames": len(frames), "scaled_frames": scale * len(frames)}
        return Stats(model.fingerprint, sides, totals)
