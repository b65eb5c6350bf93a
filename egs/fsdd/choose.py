"""Chooses each fold's settings on that fold's training speakers, and writes FOLDER/SPEAKER/SYSTEM.conf.

The speakers stand in a ring. A fold holds out each neighbour of its test speaker in turn, and trains on the
other four speakers. Two folds that leave out the same pair thus share their trials.
"""

import argparse
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.options import with_options
from dtk.feat.codebook import k_means
from dtk.io.codecs import FEATURES
from dtk.io.files import write_text
from dtk.io.tables import read_table
from dtk.io.text import read_keyed
from dtk.models.classifier import Classifier
from dtk.models.classifier_training import Discriminative, Generative, discriminative_steps, train_ml
from dtk.models.flat_start import family_for

Options = tuple[tuple[str, Any], ...]
NUM_SYMBOLS = 256  # train-codebook's default
# Each option is chosen in turn, with those after it at their first value.
ML_GRIDS: dict[str, dict[str, list[Any]]] = {
    "diag": {"family": ["diag"], "num_states": [3, 5, 8], "num_components": [1, 2, 4]},
    "full": {"family": ["full"], "num_states": [3, 5]},
    "discrete": {
        "family": ["multinomial"],
        "num_symbols": [NUM_SYMBOLS],
        "prior_count": [3, 10, 30],
        "num_states": [3, 5, 8],
    },
}
LEADS, MOST_ITERS = (3, 10), 4
# As chosen for recognisers: train-disc's defaults, and conf/mce.conf.
SMOOTHING = {
    "mmi": {"E": 1.5, "tau": 50, "variance_tau": 600, "update_flags": "mv"},
    "mce": {"E": 1.5, "tau": 5, "variance_tau": 30, "update_flags": "mv", "slope": 0.3},
}


@dataclass(frozen=True)
class Digits:
    batch: Batch
    labels: Array


class Trials:
    """Models that have not heard a pair of speakers, and their errors on each of the two."""

    def __init__(self, train: Digits, held: Mapping[str, Digits], classes: list[str]) -> None:
        self._train, self._held, self._classes = train, held, classes
        self.ml, self.steps = cache(self._ml), cache(self._steps)

    def errors(self, classifier: Classifier, speaker: str) -> int:
        held = self._held[speaker]
        return int(np.sum(classifier.posteriors(held.batch).argmax(axis=1) != held.labels))

    def _ml(self, options: Options) -> Classifier:
        settings, train = Generative(**dict(options)), self._train
        family = family_for(settings.family, [train.batch.feats], settings.num_symbols)
        return train_ml(train.batch, train.labels, self._classes, family, settings)

    def _steps(self, ml_options: Options, options: Options) -> list[Classifier]:
        """The classifier after each iteration. If training stops early, the last one stands for the rest."""
        settings = with_options({"settings": Discriminative()}, dict(options, num_iters=MOST_ITERS))
        steps = list(
            discriminative_steps(self.ml(ml_options), self._train.batch, self._train.labels, **settings)
        )
        return (steps + steps[-1:] * MOST_ITERS)[1 : MOST_ITERS + 1]


def choose_ml(name: str, fold: Mapping[str, Trials]) -> Options:
    chosen = {option: values[0] for option, values in ML_GRIDS[name].items()}
    for option, values in ML_GRIDS[name].items():
        candidates = [tuple((chosen | {option: value}).items()) for value in values]
        errors = [sum(each.errors(each.ml(one), held) for held, each in fold.items()) for one in candidates]
        chosen[option] = values[np.argmin(errors)]
    return tuple(chosen.items())


def choose_discriminative(criterion: str, ml: Options, fold: Mapping[str, Trials]) -> Options:
    errors = {}
    for lead in LEADS:
        options = tuple({"criterion": criterion, **SMOOTHING[criterion], "lead": lead}.items())
        for number in range(MOST_ITERS):
            errors[*options, ("num_iters", number + 1)] = sum(
                each.errors(each.steps(ml, options)[number], held) for held, each in fold.items()
            )
    return min(errors, key=errors.__getitem__)


def main(name: str, feats_rspecifier: str, data: Path, folder: Path) -> None:
    feats, text = dict(read_table(feats_rspecifier, FEATURES)), read_keyed(data / "text")
    utt2spk = read_keyed(data / "utt2spk")
    speakers, classes = sorted(set(utt2spk.values())), sorted(set(text.values()))

    @cache
    def trials(pair: frozenset[str]) -> Trials:
        train = [key for key in feats if utt2spk[key] not in pair][::2]  # Half are enough to choose by.
        if name == "discrete":
            codebook = k_means(np.vstack([feats[key] for key in train]), NUM_SYMBOLS, 10, 0, True)

        def digits(keys: list[str]) -> Digits:
            batch = Batch.of([feats[key] for key in keys])
            if name == "discrete":
                batch = Batch(codebook.quantise(batch.feats)[:, None], batch.lengths)
            return Digits(batch, np.array([classes.index(text[key]) for key in keys]))

        held = {speaker: digits([key for key in feats if utt2spk[key] == speaker]) for speaker in pair}
        return Trials(digits(train), held, classes)

    for place, speaker in enumerate(speakers):
        neighbours = speakers[place - 1], speakers[(place + 1) % len(speakers)]
        fold = {held: trials(frozenset((speaker, held))) for held in neighbours}
        systems = {name: (("criterion", "ml"), *(ml := choose_ml(name, fold)))}
        systems |= {f"{name}_{each}": choose_discriminative(each, ml, fold) for each in SMOOTHING}
        (folder / speaker).mkdir(parents=True, exist_ok=True)
        for system, options in systems.items():
            flags = [f"--{option.replace('_', '-')}={value}" for option, value in options]
            write_text(folder / speaker / f"{system}.conf", "\n".join(flags) + "\n")
            print(speaker, system, *flags, flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=ML_GRIDS)
    parser.add_argument("feats_rspecifier")
    for argument in "data", "folder":
        parser.add_argument(argument, type=Path)
    main(**vars(parser.parse_args()))
