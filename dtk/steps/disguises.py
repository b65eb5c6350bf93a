"""Random samples of the training data, in which each utterance is moved towards another speaker's voice.

A model knows its training speakers too well to err on them as it will on others.
"""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from dtk.core.arrays import Array
from dtk.feat.perturbation import original_speaker
from dtk.feat.pipeline import UNCHANGED
from dtk.io.codecs import MATRIX
from dtk.io.tables import read_table, write_table
from dtk.io.text import read_keyed, read_script, write_keyed
from dtk.stages.features.prepare_feats import prepare_feats
from dtk.steps.system import System
from dtk.steps.workbench import Aligned, Workbench

SAMPLE_SHARE = 0.5  # of the utterances, not counting their perturbed copies


def disguised_samples(bench: Workbench, system: System, start: Aligned, strength: float) -> Iterator[str]:
    """The features of one sample after another. `strength` is the share of the way to the other voice."""
    run, adapted = bench.run, bool(start.transforms)
    transforms = start.transforms or bench.transforms("voices", system, start.plain, start.ali)
    for number in count():
        name = bench.name(f"sample{number}")
        script = run.file(f"{name}-plain.scp", _draw, start.feats, start.ali, number)
        inputs = script, bench.file("utt2spk"), transforms, adapted, strength, number
        disguises = f"ark:{run.file(f'{name}-voices.ark', _disguise, *inputs)}"
        yield run.table(
            name, prepare_feats, f"scp:{script}", pipeline=UNCHANGED, speaker_transforms=disguises
        )


def _draw(feats: str, ali: str, number: int, script: Path) -> None:
    """List the utterances of a sample. Samples in a row share none, until the data run out."""
    places, aligned = (read_script(table.removeprefix("scp:")) for table in (feats, ali))
    size = max(int(SAMPLE_SHARE * len(set(map(original_speaker, aligned)))), 1)
    seed, part = divmod(number, len(aligned) // size)
    keys = np.random.default_rng(seed).permutation(sorted(aligned))[part * size : (part + 1) * size]
    write_keyed(script, {key: places[key] for key in sorted(keys.tolist())})


def _disguise(
    script: Path, utt2spk: Path, transforms: str, adapted: bool, strength: float, seed: int, archive: Path
) -> None:
    """Write a matrix for each listed utterance, given the speakers' fMLLR transforms."""
    speakers, rng = read_keyed(utt2spk), np.random.default_rng(seed)
    # Adapted features go back to the audio's space and take another's transform; others do the reverse.
    there = {speaker: _square(matrix) for speaker, matrix in read_table(transforms, MATRIX)}
    if adapted:
        there = {speaker: np.linalg.inv(matrix) for speaker, matrix in there.items()}
    else:  # A perturbed copy's own transform would undo its change of speed.
        there = {speaker: there.get(original_speaker(speaker), matrix) for speaker, matrix in there.items()}
    back = np.linalg.inv([there[speaker] for speaker in sorted(there)])

    def matrix_of(key: str) -> Array:
        whole = rng.choice(back) @ there[speakers[key]]
        return (strength * whole + (1 - strength) * np.eye(len(whole)))[:-1].astype(np.float32)

    write_table(f"ark:{archive}", MATRIX, ((key, matrix_of(key)) for key in read_script(script)))


def _square(affine: Array) -> Array:
    return np.vstack((affine, np.eye(affine.shape[1])[-1]))
