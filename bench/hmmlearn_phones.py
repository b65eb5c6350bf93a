"""Sets a phone classifier beside hmmlearn's models of the same size: `make -C egs/phones hmmlearn`.

hmmlearn is slow on all the phones, so both choose among some classes, with all of their data.
"""

import time
from pathlib import Path

import click
import numpy as np
from hmmlearn_fsdd import fit_gmmhmm
from threadpoolctl import threadpool_limits

from dtk.core.batch import Batch
from dtk.kernels.augmented import read_hmm_classifier
from dtk.steps.classification._examples import Examples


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
        Examples.read(f"ark:{phones}/{part}.ark", phones / f"{part}.labels") for part in ("train", "test")
    )
    shape = classifier.hmms.width, int(classifier.model.mixtures.sizes.max()), iters
    started = time.process_time()
    peers = [fit_gmmhmm(of_class(train, name), *shape, even=True) for name in classes]
    print(f"hmmlearn trained for {time.process_time() - started:.0f} CPU seconds")

    by_class, chosen = (
        [of_class(test, name) for name in classes],
        list(map(classifier.classes.index, classes)),
    )
    sequences = [feats for own in by_class for feats in own]
    truth = np.repeat(np.arange(len(classes)), list(map(len, by_class)))
    systems = {
        "hmmlearn": np.array([[peer.score(feats.astype(float)) for peer in peers] for feats in sequences]),
        "dtk": classifier.log_likelihoods(Batch.of(sequences))[:, chosen],
    }
    print("system\terrors\ttotal\tpercent")
    for name, scores in systems.items():
        wrong = (scores + np.log(classifier.priors[chosen])).argmax(axis=1) != truth
        print(f"{name}\t{wrong.sum()}\t{len(wrong)}\t{100 * wrong.mean():.2f}")


def of_class(examples: Examples, name: str) -> list[np.ndarray]:
    return [examples.feats[key] for key, label in examples.labels.items() if label == name]


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
