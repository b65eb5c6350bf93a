"""From audio as it was stored to the one signal that is analysed."""

import hashlib
import math

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.feat.options import MelOptions
from dtk.feat.resample import resample
from dtk.io.audio import Audio

_MAX_RATE_RATIO = 64


def waveform(audio: Audio, options: MelOptions, key: str, speed: float = 1, volume: float = 1) -> Array:
    """One channel at the options' rate, perturbed and dithered."""
    rate = int(options.sample_frequency)
    _check_rate(audio, rate, options)
    # Audio plays faster when it is taken to have a higher rate.
    samples = resample(_one_channel(audio, options), math.ceil(audio.rate * speed - 0.5), rate)
    if volume != 1:
        samples = samples * np.float32(volume)
    if deviation := options.setting("dither"):
        samples = samples + _noise(key, len(samples), deviation)
    return samples


def _one_channel(audio: Audio, options: MelOptions) -> Array:
    channels = audio.samples.shape[1]
    if options.channel >= channels:
        raise DtkError(
            f"{audio.name} has no channel {options.channel}: --channel counts its {channels} from 0"
        )
    if options.channel >= 0 or channels == 1:
        return np.ascontiguousarray(audio.samples[:, max(options.channel, 0)], np.float32)
    if not options.mix_down:
        raise DtkError(f"{audio.name} has {channels} channels: pick one with --channel=0, or use --mix-down")
    return audio.samples @ np.full(channels, 1 / channels, np.float32)


def _check_rate(audio: Audio, rate: int, options: MelOptions) -> None:
    if max(audio.rate / rate, rate / audio.rate) > _MAX_RATE_RATIO:
        raise DtkError(f"{audio.name} is sampled at {audio.rate} Hz, too far from {rate} Hz to resample")
    way, allowed = ("down", options.allow_downsample) if audio.rate > rate else ("up", options.allow_upsample)
    if audio.rate != rate and not allowed:
        raise DtkError(
            f"{audio.name} is sampled at {audio.rate} Hz, not {rate}: "
            f"use --allow-{way}sample, or --sample-frequency={audio.rate}"
        )


def key_bits(key: str) -> np.random.PCG64:
    """Random bits that depend on a key alone, and so not on the order of a table or on its sharding."""
    return np.random.PCG64(int.from_bytes(hashlib.blake2b(key.encode(), digest_size=16).digest()))


def _noise(key: str, length: int, deviation: float) -> Array:
    """Uniform noise costs a tenth of Gaussian noise, and is Gaussian after a Fourier transform."""
    values = key_bits(key).random_raw(length // 4 + 1).view(np.int16)[:length].astype(np.float32)
    values *= deviation * math.sqrt(3) / 32768
    return values
