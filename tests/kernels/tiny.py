"""Small random classifiers, and their paths listed one by one."""

from itertools import product

import numpy as np
from scipy.special import logsumexp

from dtk.core.batch import Batch
from dtk.families.diagonal import DiagonalGaussian
from dtk.families.mixtures import Mixtures
from dtk.families.multinomial import Multinomial
from dtk.families.poisson import Poisson
from dtk.hmm.topology import ergodic, left_to_right
from dtk.hmm.trellis import class_transitions
from dtk.kernels.tangent import Tangent
from dtk.models.classifier import Classifier
from dtk.models.hmm import Hmm

FAMILIES = {"diag": DiagonalGaussian(2), "multinomial": Multinomial(1, 3), "poisson": Poisson(2)}


def problem(name="diag", in_row=True, classes=2, lengths=(2, 4, 3), seed=0):
    """Two states of two components for each class, with a batch of sequences."""
    rng, family = np.random.default_rng(seed), FAMILIES[name]
    transitions = class_transitions(left_to_right(2) if in_row else ergodic(2), classes)
    parameters = family.from_free(rng.normal(0, 0.5, (4 * classes, family.size)))
    mixtures = Mixtures(family, parameters, np.full(4 * classes, 0.5), np.arange(0, 4 * classes + 1, 2))
    tangent = Tangent.of(Hmm(transitions, mixtures))
    model = tangent.moved(rng.normal(0, 0.4, len(tangent)))
    feats = [model.mixtures.sample(rng.integers(2 * classes, size=length), rng) for length in lengths]
    return Classifier(model, tuple("abcdef"[:classes]), rng.dirichlet(np.full(classes, 9))), Batch.of(feats)


def sequences(batch):
    return np.split(batch.feats, batch.offsets[1:-1])


def paths(model, label, feats, step=None, sharpness=1):
    """Each path's components and log probability, in double precision, after a `step` in the parameters."""
    mixtures, family, transitions = model.mixtures, model.mixtures.family, model.transitions
    size, count = mixtures.parameters.size, mixtures.num_components
    step = np.zeros(size + count + transitions.num_ids) if step is None else step
    parameters = family.from_free(family.free(mixtures.parameters) + step[:size].reshape(count, -1))
    weights = mixtures.weights * np.exp(step[size : size + count])
    weights /= mixtures.pdf_sums(weights)[mixtures.owners]
    arcs = np.exp(transitions.log_probs + np.append(0, step[size + count :]))
    arcs /= np.bincount(transitions.rows, arcs)[transitions.rows]
    scores = family.statistics(feats.astype(float)) @ family.natural(parameters).T + np.log(weights)
    scores += family.log_base(feats)[:, None] - family.log_normaliser(parameters)

    moves, entries = np.zeros((2, 3)), np.zeros(2)  # column 2 is the exit
    first = transitions.hmm_states[1:].min()
    for each in np.flatnonzero(transitions.phones == label + 1):
        moves[transitions.hmm_states[each] - first, transitions.next_states[each] - first] = arcs[each]
    for state, probability in transitions.topology.hmms[label + 1][0].arcs if first else [(0, 1.0)]:
        entries[state - first] = probability
    own = np.array(list(product(range(4), repeat=len(feats))))
    states = np.column_stack((own // 2, np.full(len(own), 2)))
    chances = entries[states[:, 0]] * moves[states[:, :-1], states[:, 1:]].prod(axis=1)
    own, chances = own[chances > 0], chances[chances > 0]
    return own, np.log(chances) + sharpness * scores[np.arange(len(feats)), 4 * label + own].sum(axis=1)


def log_likelihood(model, label, feats, step=None, sharpness=1):
    return logsumexp(paths(model, label, feats, step, sharpness)[1]) / sharpness


def gradient(function, size, places, h=1e-4):
    return np.array([(function(h * e) - function(-h * e)) / (2 * h) for e in np.eye(size)[places]])


def hessian(function, size, left, right, h=1e-3):
    steps = h * np.eye(size)
    corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    sums = [
        sum(s * function(a * steps[i] + b * steps[j]) for a, b, s in corners) for i, j in zip(left, right)
    ]
    return np.array(sums) / (4 * h * h)
