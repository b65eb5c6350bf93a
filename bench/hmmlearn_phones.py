"""Sets a phone classifier beside hmmlearn's models of the same size: `make -C egs/phones hmmlearn`.

hmmlearn is slow, so both choose among some classes, with all of their data and the same priors.

It has no final states, and takes a millisecond for each sequence. So it gets a class's segments as one
sequence, with a far-off frame after each. Only an extra state, between the last and the first, can emit that.
"""

import time
from pathlib import Path

import click
import numpy as np
from hmmlearn.hmm import GMMHMM
from threadpoolctl import threadpool_limits

from dtk.core.arrays import offsets_of
from dtk.core.batch import Batch
from dtk.families.diagonal import DiagonalGaussian
from dtk.families.mixtures import Mixtures
from dtk.hmm.topology import left_to_right
from dtk.hmm.trellis import class_transitions
from dtk.kernels.augmented import read_hmm_classifier
from dtk.models.classifier import Classifier
from dtk.models.hmm import Hmm
from dtk.steps.classification._examples import Examples
from dtk.update.proportions import with_probabilities

FAR = 1000.0
SEGMENTS_AT_ONCE = 20  # so that hmmlearn's arrays stay in the processor's cache


@click.command(help=__doc__)
@click.option("--iters", default=20, show_default=True, help="hmmlearn's Baum-Welch iterations.")
@click.argument("classifier_folder", type=click.Path(path_type=Path))
@click.argument("phones", type=click.Path(path_type=Path))
@click.argument("classes", nargs=-1, required=True)
def main(classifier_folder: Path, phones: Path, classes: tuple[str, ...], iters: int) -> None:
    classifier = read_hmm_classifier(classifier_folder)
    if unknown := set(classes) - set(classifier.classes):
        raise click.ClickException(f"{classifier_folder} has no class {min(unknown)}")
    train, test = (
        Examples.read(f"ark:{phones}/{part}.ark", phones / f"{part}.labels")
        for part in ("train_speeds", "test")
    )
    shape = classifier.hmms.width, int(classifier.model.mixtures.sizes.max()), iters
    started = time.process_time()
    peers = [fit_joined(of_class(train, name), *shape) for name in classes]
    print(f"hmmlearn trained for {time.process_time() - started:.0f} CPU seconds")

    chosen = list(map(classifier.classes.index, classes))
    by_class = [of_class(test, name) for name in classes]
    batch = Batch.of([feats for own in by_class for feats in own])
    truth = np.repeat(np.arange(len(classes)), list(map(len, by_class)))
    peer = Classifier(as_hmm(peers), classes, classifier.priors[chosen])
    systems = {"hmmlearn": peer.log_likelihoods(batch), "dtk": classifier.log_likelihoods(batch)[:, chosen]}
    wrong = {name: peer.log_scores(scores).argmax(axis=1) != truth for name, scores in systems.items()}
    print("system\terrors\ttotal\tpercent\tlog-likelihood per frame")
    for name, scores in systems.items():
        fit = scores[np.arange(len(truth)), truth].sum() / len(batch.feats)
        print(f"{name}\t{wrong[name].sum()}\t{len(truth)}\t{100 * wrong[name].mean():.2f}\t{fit:.3f}")
    print(
        f"The difference in errors has a standard error of {np.sum(np.not_equal(*wrong.values())) ** 0.5:.0f}"
    )


def of_class(examples: Examples, name: str) -> list[np.ndarray]:
    return [examples.feats[key] for key, label in examples.labels.items() if label == name]


def fit_joined(segments: list[np.ndarray], states: int, components: int, iters: int) -> GMMHMM:
    """States start from equal stretches of time, as in dtk."""
    rng, dim = np.random.default_rng(0), segments[0].shape[1]
    stretches = [np.vstack(each) for each in zip(*(np.array_split(each, states) for each in segments))]
    separators = rng.normal(FAR, 1, (len(segments), dim))
    means, deviations = (
        np.array([moment(each, axis=0) for each in (*stretches, separators)])[:, None]
        for moment in (np.mean, np.std)
    )
    model = GMMHMM(states + 1, components, n_iter=iters, tol=-np.inf, params="tmcw", init_params="w")
    model.startprob_ = np.eye(states + 1)[0]
    model.transmat_ = 0.75 * np.eye(states + 1) + 0.25 * np.eye(states + 1, k=1)
    model.transmat_[-1] = model.startprob_
    model.means_ = means + deviations * rng.normal(0, 0.2, (states + 1, components, dim))
    model.covars_ = np.repeat(deviations**2, components, axis=1)
    sizes = np.array([len(each) + 1 for each in segments])
    frames = np.vstack([part for pair in zip(segments, separators) for part in pair])
    return model.fit(frames, np.add.reduceat(sizes, np.arange(0, len(sizes), SEGMENTS_AT_ONCE)))


def as_hmm(peers: list[GMMHMM]) -> Hmm:
    """The same HMMs without their extra states, for dtk to score."""
    means, variances, weights, moves = (
        np.concatenate([getattr(peer, name)[:-1] for peer in peers])
        for name in ("means_", "covars_", "weights_", "transmat_")
    )
    transitions = class_transitions(left_to_right(peers[0].n_components - 1), len(peers))
    probabilities = moves[transitions.pdfs[1:], transitions.next_states[1:]]
    parameters = np.concatenate((means, variances), axis=2).reshape(weights.size, -1)
    offsets = offsets_of(np.full(*weights.shape))
    mixtures = Mixtures(DiagonalGaussian(means.shape[2]), parameters, weights.ravel(), offsets)
    return Hmm(with_probabilities(transitions, probabilities), mixtures)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
