"""Chooses each fold's settings on that fold's training speakers, and writes them in FOLDER/SPEAKER.

A fold holds out each of its five training speakers in turn, and trains on the other four. Two folds that
leave out the same pair thus share their trials.
"""

import argparse
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.options import option_text, with_options
from dtk.feat.codebook import k_means
from dtk.feat.pipeline import Pipeline, cmvn_stats
from dtk.io.codecs import FEATURES
from dtk.io.files import write_text
from dtk.io.tables import read_table
from dtk.io.text import read_keyed
from dtk.models.classifier import Classifier
from dtk.models.classifier_training import Discriminative, Generative, discriminative_steps, train_ml
from dtk.models.flat_start import family_for

Options = tuple[tuple[str, Any], ...]
Question = Sequence[dict[str, Any]]  # its answers


def one_of(option: str, *values: Any) -> Question:
    return [{option: value} for value in values]


# Each question is settled in turn, with those after it at their first answer.
_NORMALISATION, _STATES = one_of("norm_vars", False, True), one_of("num_states", 5, 8)
ML_QUESTIONS: dict[str, list[Question]] = {
    "diag": [one_of("family", "diag"), _NORMALISATION, _STATES, one_of("num_components", 2, 4)],
    "full": [one_of("family", "full"), one_of("variance_floor", 0.01, 0.3), _NORMALISATION, _STATES],
    "discrete": [
        one_of("family", "multinomial"),
        [{"num_streams": streams, "num_symbols": size} for streams, size in ((1, 256), (13, 16), (39, 6))],
        _NORMALISATION,
        _STATES,
    ],
}
_VARIANCES = [{"update_flags": "mw"}, {"update_flags": "mv", "variance_tau": 600}]
_LEADS, MOST_ITERS = one_of("lead", 3, 10), 4
_MCE = {"criterion": "mce", "slope": 0.3, "tau": 5}  # as in conf/mce.conf


class Digits(NamedTuple):
    batch: Batch
    labels: Array


class Corpus:
    def __init__(self, data: Path) -> None:
        self._raw, self._text = dict(read_table(f"scp:{data}/feats.scp", FEATURES)), read_keyed(data / "text")
        self.utt2spk, self.classes = read_keyed(data / "utt2spk"), sorted(set(self._text.values()))
        self._features = cache(self._prepared)

    def digits(self, keys: Sequence[str], norm_vars: bool) -> Digits:
        labels = np.array([self.classes.index(self._text[key]) for key in keys])
        return Digits(Batch.of([self._features(norm_vars)[key] for key in keys]), labels)

    def _prepared(self, norm_vars: bool) -> dict[str, Array]:
        stats: dict[str, Array] = {}
        for key, feats in self._raw.items():
            stats[self.utt2spk[key]] = stats.get(self.utt2spk[key], 0) + cmvn_stats(feats)
        pipeline = Pipeline(norm_vars=norm_vars)
        return {key: pipeline.apply(feats, stats[self.utt2spk[key]]) for key, feats in self._raw.items()}


class Trials:
    """Models that have not heard a pair of speakers, and their errors on each of the two."""

    def __init__(self, corpus: Corpus, pair: frozenset[str]) -> None:
        self._corpus, speakers = corpus, corpus.utt2spk
        # Half of the recordings are enough to choose by.
        self._train = [key for key in speakers if speakers[key] not in pair][::2]
        self._held = {speaker: [key for key in speakers if speakers[key] == speaker][::2] for speaker in pair}
        self._data, self._ml, self.errors = cache(self._prepared), cache(self._trained), cache(self._errors)

    def _errors(self, ml: Options, options: Options = ()) -> dict[str, Array]:
        """Of the ML model, or after each iteration. If training stops early, the last stands for the rest."""
        (train, held), steps = self._data(*_front_end(ml)), [self._ml(ml)]
        if options:
            settings = with_options({"settings": Discriminative()}, dict(options, num_iters=MOST_ITERS))
            steps = list(discriminative_steps(steps[0], *train, **settings))
            steps = (steps + steps[-1:] * MOST_ITERS)[1 : MOST_ITERS + 1]
        return {
            speaker: np.array([np.sum(each.posteriors(batch).argmax(axis=1) != labels) for each in steps])
            for speaker, (batch, labels) in held.items()
        }

    def _trained(self, ml: Options) -> Classifier:
        settings, (train, _) = Generative(**_for_training(ml)), self._data(*_front_end(ml))
        family = family_for(settings.family, [train.batch.feats], settings.num_symbols)
        return train_ml(*train, self._corpus.classes, family, settings)

    def _prepared(self, norm_vars: bool, streams: int, symbols: int) -> tuple[Digits, dict[str, Digits]]:
        parts = [self._corpus.digits(keys, norm_vars) for keys in (self._train, *self._held.values())]
        if streams:
            codebook = k_means(parts[0].batch.feats[::2], symbols, 10, num_streams=streams)
            parts = [Digits(Batch(codebook.quantise(b.feats), b.lengths), labels) for b, labels in parts]
        return parts[0], dict(zip(self._held, parts[1:]))


def _front_end(ml: Options) -> tuple[Any, ...]:
    return tuple(dict(ml).get(option, 0) for option in ("norm_vars", "num_streams", "num_symbols"))


def _for_training(ml: Options) -> dict[str, Any]:
    return {option: value for option, value in ml if option in {each.name for each in fields(Generative)}}


def settled(questions: Sequence[Question], errors: Callable[[Options], Array]) -> Options:
    def options(answers: Sequence[dict[str, Any]]) -> Options:
        return tuple(item for answer in answers for item in answer.items())

    answers = [question[0] for question in questions]
    for place, question in enumerate(questions):
        trials = [[*answers[:place], answer, *answers[place + 1 :]] for answer in question]
        answers = min(trials, key=lambda each: errors(options(each)).min())
    return options(answers)


def choose(name: str, fold: Mapping[str, Trials]) -> dict[str, dict[str, Any]]:
    """The options of each command, by the name of its file."""

    def errors(*options: Options) -> Array:
        return np.sum([trials.errors(*options)[held] for held, trials in fold.items()], axis=0)

    ml = settled(ML_QUESTIONS[name], errors)
    mmi = settled([_LEADS] if name == "discrete" else [_VARIANCES, _LEADS], lambda each: errors(ml, each))
    norm_vars, streams, symbols = _front_end(ml)
    chosen = {f"{name}.feats": {"norm_vars": norm_vars}, name: {"criterion": "ml", **_for_training(ml)}}
    if streams:
        chosen["codebook"] = {"num_streams": streams, "num_symbols": symbols}
    for criterion, options in ("mmi", mmi), ("mce", (*mmi, *_MCE.items())):
        chosen[f"{name}_{criterion}"] = dict(options, num_iters=errors(ml, options).argmin() + 1)
    return chosen


def main(name: str, data: Path, folder: Path) -> None:
    corpus = Corpus(data)
    speakers, trials = sorted(set(corpus.utt2spk.values())), cache(lambda pair: Trials(corpus, pair))
    for speaker in speakers:
        fold = {held: trials(frozenset((speaker, held))) for held in speakers if held != speaker}
        (folder / speaker).mkdir(parents=True, exist_ok=True)
        for stem, options in choose(name, fold).items():
            flags = [
                f"--{option.replace('_', '-')}={option_text(value)}" for option, value in options.items()
            ]
            write_text(folder / speaker / f"{stem}.conf", "\n".join(flags) + "\n")
            print(speaker, stem, *flags, flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=ML_QUESTIONS)
    for argument in "data", "folder":
        parser.add_argument(argument, type=Path)
    main(**vars(parser.parse_args()))
