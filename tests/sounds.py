"""Test audio, and tables of it."""

import numpy as np
import soundfile

from dtk.io.audio import Audio
from dtk.io.codecs import FEATURES
from dtk.io.tables import read_table


def sound(seconds=1.0, rate=16000, seed=0):
    """16-bit samples: a gliding tone in noise that swells, with a DC offset."""
    time = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(seed).normal(0, 300, len(time)) * (1.2 + np.sin(9 * time))
    return (3000 * np.sin(2 * np.pi * (300 + 200 * time) * time) + noise + 150).astype(np.int16)


def audio(samples, rate=16000):
    return Audio(np.asarray(samples, np.float32).reshape(len(samples), -1), rate)


def wav_table(folder, rate=16000, **recordings):
    """Writes each recording and wav.scp, and returns the rspecifier."""
    folder.mkdir(exist_ok=True)
    for key, samples in recordings.items():
        soundfile.write(folder / f"{key}.wav", samples, rate)
    (folder / "wav.scp").write_text("".join(f"{key} {folder / key}.wav\n" for key in recordings))
    return f"scp:{folder}/wav.scp"


def load(rspecifier):
    return dict(read_table(rspecifier, FEATURES))


def assert_same_tables(actual, expected, tolerance=0):
    assert sorted(actual) == sorted(expected) and expected
    for key in expected:
        np.testing.assert_allclose(actual[key], expected[key], rtol=0, atol=tolerance, strict=True)
