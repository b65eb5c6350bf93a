"""MFCC and filterbank features of one utterance."""

import math
from functools import lru_cache

import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import UnusableUtterance
from dtk.feat.options import FbankOptions, MelOptions, MfccOptions
from dtk.feat.spectrum import mel_energies, window_shape
from dtk.feat.waveform import waveform
from dtk.io.audio import Audio

_FLOOR = np.finfo(np.float32).eps


def extract(
    audio: Audio, options: MfccOptions | FbankOptions, key: str = "", speed: float = 1, volume: float = 1
) -> Array:
    """Float32 (frames, dim), of the kind that the options describe. The key seeds the dither."""
    samples = waveform(audio, options, key, speed, volume)
    feats = _mfcc(samples, options) if isinstance(options, MfccOptions) else _fbank(samples, options)
    if options.htk_compat and (options.use_energy or isinstance(options, MfccOptions)):
        feats = np.roll(feats, -1, axis=1)
    if options.subtract_mean:
        feats = feats - feats.mean(axis=0, dtype=np.float64)
    return feats.astype(np.float32, copy=False)


def _mfcc(samples: Array, options: MfccOptions) -> Array:
    outputs, log_energy = _filter_outputs(samples, options, True, options.use_energy)
    cepstra = _log(outputs, options) @ _liftered_dct(options)
    if options.use_energy:
        cepstra[:, 0] = log_energy
    elif options.htk_compat:
        cepstra[:, 0] *= math.sqrt(2)
    return cepstra


def _fbank(samples: Array, options: FbankOptions) -> Array:
    outputs, log_energy = _filter_outputs(samples, options, options.use_power, options.use_energy)
    if options.use_log_fbank:
        outputs = _log(outputs, options)
    return np.column_stack((log_energy, outputs)) if options.use_energy else outputs


def _filter_outputs(
    samples: Array, options: MelOptions, power: bool, with_energy: bool
) -> tuple[Array, Array]:
    if options.style == "psf" and len(samples):
        outputs, energies = _psf_energies(samples, options)
    else:
        outputs, energies = mel_energies(samples, options, power, with_energy)
    if not len(outputs):
        raise UnusableUtterance(f"{len(samples)} samples are too few for a frame")
    return outputs, _log(np.maximum(energies, options.energy_floor), options)


def _psf_energies(samples: Array, options: MelOptions) -> tuple[Array, Array]:
    from python_speech_features import fbank

    return fbank(
        samples.astype(np.float64),
        options.sample_frequency,
        winlen=options.frame_length / 1000,
        winstep=options.frame_shift / 1000,
        nfilt=options.setting("num_mel_bins"),
        nfft=options.fft_size,
        lowfreq=options.band[0],
        highfreq=options.band[1],
        preemph=options.preemphasis_coefficient,
        winfunc=lambda size: window_shape(options),
    )


def _log(energies: Array, options: MelOptions) -> Array:
    """python_speech_features has applied its own, lower floor."""
    return np.log(energies if options.style == "psf" else np.maximum(energies, _FLOOR))


@lru_cache(32)
def _liftered_dct(options: MfccOptions) -> Array:
    """The orthonormal DCT-II (bins, cepstra), with each cepstrum's lifter weight."""
    bins, orders = options.setting("num_mel_bins"), np.arange(options.num_ceps)
    dct = np.cos(np.pi / bins * np.outer(np.arange(bins) + 0.5, orders)) * np.sqrt(
        np.where(orders, 2, 1) / bins
    )
    if lifter := options.cepstral_lifter:
        dct *= 1 + lifter / 2 * np.sin(np.pi * orders / lifter)
    return dct.astype(np.float32)
