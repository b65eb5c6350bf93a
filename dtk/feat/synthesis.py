"""A small formant synthesiser. Its speech is for demonstrations and tests, not for listening to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array

SAMPLE_RATE = 16000
_HOP = 160
_FREQUENCIES = np.fft.rfftfreq(2 * _HOP, 1 / SAMPLE_RATE).astype(np.float32)
_WINDOW = np.sin(np.pi * (np.arange(2 * _HOP) + 0.5) / (2 * _HOP)).astype(np.float32)
_BANDWIDTHS = (90, 120, 170)
_FORMANT_GAINS = (1.0, 0.6, 0.3)
_GLIDE = np.array([1, 2, 3, 4, 3, 2, 1]) / 16  # Formants move slowly, so neighbours colour each other.

# A phone is a run of parts: (frames, F1, F2, F3, voicing, hiss, the hiss's centre frequency).
PHONES: dict[str, list[tuple[float, ...]]] = {
    "SIL": [(12, 500, 1500, 2500, 0, 0, 4000)],
    "IY": [(14, 280, 2250, 2950, 1, 0, 4000)],
    "IH": [(9, 400, 1950, 2550, 1, 0, 4000)],
    "EH": [(10, 540, 1800, 2480, 1, 0, 4000)],
    "AH": [(9, 620, 1220, 2450, 1, 0, 4000)],
    "AO": [(13, 570, 860, 2420, 1, 0, 4000)],
    "UW": [(14, 310, 900, 2250, 1, 0, 4000)],
    "EY": [(9, 490, 1850, 2500, 1, 0, 4000), (6, 340, 2150, 2700, 0.8, 0, 4000)],
    "AY": [(10, 720, 1200, 2500, 1, 0, 4000), (7, 400, 1950, 2550, 0.8, 0, 4000)],
    "OW": [(9, 530, 1000, 2350, 1, 0, 4000), (6, 400, 820, 2300, 0.8, 0, 4000)],
    "W": [(7, 300, 650, 2200, 0.5, 0, 4000)],
    "R": [(7, 340, 1100, 1450, 0.6, 0, 4000)],
    "M": [(8, 260, 1000, 2200, 0.3, 0, 4000)],
    "N": [(8, 260, 1600, 2650, 0.3, 0, 4000)],
    "F": [(10, 340, 1100, 2100, 0, 0.08, 5500)],
    "V": [(7, 250, 1100, 2100, 0.15, 0.05, 5500)],
    "TH": [(10, 330, 1400, 2550, 0, 0.07, 6300)],
    "S": [(11, 320, 1500, 2600, 0, 0.3, 5800)],
    "Z": [(9, 250, 1500, 2600, 0.15, 0.2, 5800)],
    "P": [(5, 350, 950, 2150, 0, 0, 1100), (4, 350, 950, 2150, 0, 0.15, 1100)],
    "B": [(5, 220, 950, 2150, 0.08, 0, 1100), (2, 220, 950, 2150, 0.3, 0.12, 1100)],
    "T": [(5, 350, 1700, 2650, 0, 0, 4200), (4, 350, 1700, 2650, 0, 0.25, 4200)],
    "D": [(5, 220, 1700, 2650, 0.08, 0, 4200), (2, 220, 1700, 2650, 0.3, 0.18, 4200)],
    "K": [(5, 320, 2000, 2500, 0, 0, 2300), (4, 320, 2000, 2500, 0, 0.25, 2300)],
}


@dataclass(frozen=True, eq=False)
class Voice:
    pitch: float  # Hz
    scale: float  # of all resonances: a shorter vocal tract raises them
    pace: float  # of all durations
    tilt: float  # the microphone's slope, as a power of frequency
    accent: dict[str, Array]  # each phone's factors for F1 to F3

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Voice":
        size = rng.uniform()
        accent = {phone: rng.lognormal(0, 0.06, 3) for phone in PHONES}
        return cls(95 + 130 * size, 0.88 + 0.32 * size, rng.uniform(0.8, 1.2), rng.normal(0, 0.2), accent)


def synthesise(phones: Sequence[str], voice: Voice, snr: float, rng: np.random.Generator) -> Array:
    """16-bit samples of the phones in coloured noise, `snr` decibels below the speech."""
    tracks = _tracks(phones, voice, rng)
    formants = np.stack([np.convolve(np.pad(track, 3, "edge"), _GLIDE, "valid") for track in tracks.T[:3]])
    voicing, hiss, centre = tracks.T[3:]
    resonances = sum(
        gain * _peak(formant, bandwidth)
        for formant, bandwidth, gain in zip(formants, _BANDWIDTHS, _FORMANT_GAINS)
    )
    samples = (len(tracks) + 1) * _HOP
    cycles = np.cumsum(voice.pitch * np.linspace(1.1, 0.9, samples) / SAMPLE_RATE)
    pulses = np.diff(np.floor(cycles), prepend=0) * np.sqrt(SAMPLE_RATE / voice.pitch)
    buzz, breath = _spectra(pulses), _spectra(rng.standard_normal(samples, np.float32))
    speech = buzz * (voicing[:, None] * resonances) + breath * (hiss[:, None] * _peak(centre, 900))
    speech *= (1 + _FREQUENCIES / 500) ** voice.tilt
    noise = _spectra(rng.standard_normal(samples, np.float32)) * (1 + _FREQUENCIES / 500) ** rng.uniform(
        -1, -0.3
    )
    noise *= np.linalg.norm(speech) / np.linalg.norm(noise) * 10 ** (-snr / 20)
    halves = (np.fft.irfft(speech + noise) * _WINDOW).reshape(-1, 2, _HOP)
    signal = (halves[1:, 0] + halves[:-1, 1]).ravel()
    return (signal * (rng.uniform(8000, 24000) / np.abs(signal).max())).astype(np.int16)


def _tracks(phones: Sequence[str], voice: Voice, rng: np.random.Generator) -> Array:
    """A row of targets for each frame. No two tokens of a phone are alike."""
    parts = np.array([part for phone in phones for part in PHONES[phone]], np.float64)
    accents = np.array([voice.accent[phone] for phone in phones for _ in PHONES[phone]])
    parts[:, 0] *= voice.pace
    parts[:, 1:4] *= accents * voice.scale
    parts[:, 6] *= voice.scale
    parts *= rng.lognormal(0, (0.25, 0.07, 0.07, 0.05, 0.3, 0.4, 0.1), parts.shape)
    return np.repeat(parts[:, 1:], np.ceil(parts[:, 0]).astype(int), axis=0).astype(np.float32)


def _peak(centres: Array, width: float) -> Array:
    """The gain (frames, frequencies) of a resonance that moves from frame to frame."""
    return 1 / (1 + ((_FREQUENCIES - centres[:, None].astype(np.float32)) / width) ** 2)


def _spectra(signal: Array) -> Array:
    blocks = signal.astype(np.float32).reshape(-1, _HOP)
    return np.fft.rfft(np.hstack([blocks[:-1], blocks[1:]]) * _WINDOW)
