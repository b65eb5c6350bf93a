"""Trains dtk and hmmlearn on the same folds of spoken digits: `make -C egs/fsdd hmmlearn`.

Both get the same features, left-to-right states, mixture sizes and number of Baum-Welch iterations.
MMI and MCE have the options that the fold chose on its training speakers.
"""

import json
import time
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from hmmlearn.hmm import GMMHMM
from threadpoolctl import threadpool_limits

from dtk.core.batch import Batch
from dtk.core.options import with_options
from dtk.estimator import HmmClassifier
from dtk.io.codecs import FEATURES
from dtk.io.tables import read_table
from dtk.io.text import option_lines, read_keyed
from dtk.models.classifier_training import Discriminative, train_discriminatively


def fit_gmmhmm(sequences: list[np.ndarray], states: int, components: int, iters: int, even: bool) -> GMMHMM:
    """With `even`, states start from equal stretches of time, as in dtk; otherwise from k-means."""
    own = "w" if even else "mcw"
    model = GMMHMM(
        states, components, n_iter=iters, tol=-np.inf, params="tmcw", init_params=own, random_state=0
    )
    model.startprob_ = np.eye(states)[0]
    model.transmat_ = 0.75 * np.eye(states) + 0.25 * np.eye(states, k=1)
    model.transmat_[-1, -1] = 1
    if even:
        stretches = [np.vstack(each) for each in zip(*(np.array_split(each, states) for each in sequences))]
        means, variances = (
            np.array([moment(each, axis=0) for each in stretches]) for moment in (np.mean, np.var)
        )
        shifts = np.random.default_rng(0).normal(0, 0.2, (states, components, means.shape[1]))
        model.means_ = means[:, None] + shifts * np.sqrt(variances)[:, None]
        model.covars_ = np.repeat(variances[:, None], components, axis=1).astype(float)
    return model.fit(np.vstack(sequences, dtype=float), [len(each) for each in sequences])


@click.command(help=__doc__)
@click.option("--num-states", default=5, show_default=True)
@click.option("--num-components", default=2, show_default=True)
@click.option("--ml-iters", default=10, show_default=True)
@click.option("--even-start", is_flag=True, help="Start hmmlearn's states as dtk's, and not by its k-means.")
@click.argument("data", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.argument("choices", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.argument("speakers", nargs=-1, required=True)
def main(
    data: Path,
    choices: Path,
    speakers: tuple[str, ...],
    even_start: bool,
    **sizes: int,
) -> None:
    text = read_keyed(data / "text")
    HmmClassifier().fit(np.random.default_rng(0).random((4, 9, 2)), [0, 1, 0, 1])  # Loads the kernels.
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
    print("fold\tsystem\terrors\ttotal\ttraining CPU seconds")
    for speaker in speakers:
        train, test = (
            dict(read_table(f"scp:{data / speaker}/diag.{part}", FEATURES)) for part in ("train", "test")
        )
        digits, truth = (np.array([text[key] for key in keys]) for keys in (train, test))
        criteria = {name: chosen(choices / speaker / f"diag_{name}.conf") for name in ("mmi", "mce")}
        fold = compare(list(train.values()), list(test.values()), digits, even_start, sizes, criteria)
        for name, (decided, seconds) in fold.items():
            totals[name] += (row := np.array([np.sum(decided != truth), len(truth), seconds]))
            print("{}\t{}\t{:.0f}\t{:.0f}\t{:.2f}".format(speaker, name, *row), flush=True)
    for name, row in totals.items():
        print("all\t{}\t{:.0f}\t{:.0f}\t{:.2f}".format(name, *row))


def chosen(conf: Path) -> Discriminative:
    options = {
        flag[2:].replace("-", "_"): value if value.isalpha() else json.loads(value)
        for _, flag, value in option_lines(conf)
    }
    return with_options({"settings": Discriminative()}, options)["settings"]


def compare(
    train: list[np.ndarray],
    test: list[np.ndarray],
    digits: np.ndarray,
    even: bool,
    sizes: dict[str, int],
    criteria: dict[str, Discriminative],
) -> dict[str, tuple[np.ndarray, float]]:
    """Each system's decisions, and the CPU seconds that it took to train."""
    classes, labels = np.unique(digits, return_inverse=True)
    shape = sizes["num_states"], sizes["num_components"], sizes["ml_iters"]
    times = [time.process_time()]
    peers = [fit_gmmhmm([train[i] for i in np.flatnonzero(digits == name)], *shape, even) for name in classes]
    times.append(time.process_time())
    ml = HmmClassifier(criterion="ml", **sizes).fit(train, digits).classifier_
    times.append(time.process_time())
    peer_scores = np.array([[peer.score(feats.astype(float)) for peer in peers] for feats in test])
    results = {
        "hmmlearn": (peer_scores, times[1] - times[0]),
        "dtk_ml": (ml.posteriors(Batch.of(test)), times[2] - times[1]),
    }
    for name, settings in criteria.items():
        started = time.process_time() - results["dtk_ml"][1]
        model = train_discriminatively(ml, Batch.of(train), labels, settings)
        seconds = time.process_time() - started
        results[f"dtk_{name}"] = model.posteriors(Batch.of(test)), seconds
    return {name: (classes[scores.argmax(axis=1)], seconds) for name, (scores, seconds) in results.items()}


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
