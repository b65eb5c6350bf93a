"""Labelled sequences, from a feature table and a key-to-label file."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.errors import DtkError, naming
from dtk.io.codecs import FEATURES
from dtk.io.tables import read_table
from dtk.io.text import read_keyed
from dtk.stages.utterances import Job, each_utterance

log = logging.getLogger(__name__)
Check = Callable[[Array], None]


def read_labels(name: str | Path) -> dict[str, str]:
    return read_keyed(name, words=1)


def class_indices(labels: dict[str, str], classes: Sequence[str]) -> dict[str, int]:
    indices = {name: index for index, name in enumerate(classes)}
    for key, label in labels.items():
        if label not in indices:
            raise DtkError(f"{key} has the label {label}, which is not one of the classifier's")
    return {key: indices[label] for key, label in labels.items()}


def usable(table: Iterable[tuple[str, Array]], check: Check, job: Job) -> Iterator[tuple[str, Array]]:
    """The sequences that pass the check. The others are listed."""

    def checked(key: str, feats: Array) -> Array:
        with naming(key):
            check(feats)
        return feats

    return each_utterance(checked, table, job)


@dataclass(frozen=True, eq=False)
class Examples:
    feats: dict[str, Array]
    labels: dict[str, str]  # for the same keys

    @classmethod
    def read(cls, feats_rspec: str, labels_name: str | Path) -> "Examples":
        """The sequences that have both features and a label."""
        labels, feats = read_labels(labels_name), dict(read_table(feats_rspec, FEATURES))
        keys = sorted(labels.keys() & feats.keys())
        if not any(len(feats[key]) for key in keys):
            raise DtkError(f"{labels_name}: none of its keys has any frames in {feats_rspec}")
        for lacking, others in ("features", labels.keys() - keys), ("label", feats.keys() - keys):
            if others:
                log.warning("left out %d keys with no %s, such as %s", len(others), lacking, min(others))
        return cls({key: feats[key] for key in keys}, {key: labels[key] for key in keys})

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.labels.values()))

    def joined(self, classes: Sequence[str], check: Check, job: Job = Job()) -> tuple[Batch, Array]:
        """The usable sequences, and their labels as indices of `classes`."""
        indices = class_indices(self.labels, classes)
        if not (feats := dict(usable(self.feats.items(), check, job))):
            raise DtkError("no sequence is usable")
        return Batch.of(list(feats.values())), np.array([indices[key] for key in feats])
