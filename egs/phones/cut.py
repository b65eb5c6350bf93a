"""Cuts each phone of a CTM file out of its utterance's features, as a labelled sequence."""

import argparse
import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.feat.perturbation import read_perturbations
from dtk.hmm.lang import Lang
from dtk.io.codecs import FEATURES
from dtk.io.data import PERTURBATION
from dtk.io.tables import read_table
from dtk.io.text import numbered_lines, read_keyed, write_keyed
from dtk.stages.feature_settings import table_settings, write_features

FRAMES_PER_SECOND = 100
MIN_FRAMES = 3  # one for each state
Phones = dict[str, list[tuple[int, int, str]]]


def cut(
    feats_rspecifier: str,
    ctm: Path,
    wspecifier: str,
    labels_name: Path,
    lang: Path | None,
    copies: Path | None,
) -> None:
    phones, labels = read_phones(ctm, Lang.read(lang) if lang else None), {}
    if copies:
        phones = of_copies(phones, Path(copies))

    def segments() -> Iterator[tuple[str, Array]]:
        for utterance, feats in read_table(feats_rspecifier, FEATURES):
            for number, (start, end, phone) in enumerate(phones.get(utterance, [])):
                length = max(min(end, len(feats)) - start, MIN_FRAMES)
                # A shorter phone borrows frames from its neighbours, so that every phone is scored.
                first = max(min(start - max(length - (end - start), 0) // 2, len(feats) - length), 0)
                labels[key := f"{utterance}-{number:03}"] = phone
                yield key, feats[first : first + length]

    write_features(wspecifier, segments(), table_settings(feats_rspecifier))
    write_keyed(labels_name, labels)


def read_phones(ctm: Path, lang: Lang | None) -> Phones:
    """Each utterance's first frames, end frames and phones. `lang` drops silence and word positions."""
    names, phones = {}, defaultdict(list)
    for phone, name in lang.base_names.items() if lang else ():
        names[lang.phones.names[phone]] = None if phone in lang.silence_phones else name
    for _, line in numbered_lines(ctm):
        utterance, _, start, duration, phone = line.split()
        times = float(start), float(start) + float(duration)
        if label := names.get(phone, phone):
            phones[utterance].append((*(math.floor(each * FRAMES_PER_SECOND + 0.5) for each in times), label))
    return phones


def of_copies(phones: Phones, folder: Path) -> Phones:
    """The same phones in each copy that perturb-data made, at its speed."""
    originals, copies = read_keyed(folder / "utt2uniq"), {}
    for key, change in read_perturbations(folder / PERTURBATION).items():
        own = phones.get(originals[key], [])
        copies[key] = [
            (round(start / change.speed), round(end / change.speed), phone) for start, end, phone in own
        ]
    return copies


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in "feats_rspecifier", "ctm", "wspecifier", "labels_name", "--lang", "--copies":
        parser.add_argument(argument)
    try:
        cut(**vars(parser.parse_args()))
    except DtkError as error:
        sys.exit(f"{parser.prog}: error: {error}")
