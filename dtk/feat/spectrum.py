"""Frames, windows and mel filters, as Kaldi defines them."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from dtk.core.arrays import Array
from dtk.core.checks import require
from dtk.core.errors import DtkError
from dtk.feat.options import MelOptions

_BLOCK_SAMPLES = 2**16  # Frames are analysed a block at a time, which stays in the cache.


def mel_energies(samples: Array, options: MelOptions, power: bool, with_energy: bool) -> tuple[Array, Array]:
    """The mel filters' outputs (frames, bins), and each frame's energy if it is wanted (else zeros)."""
    samples = samples if options.snip_edges else _mirrored(samples, options)
    size, shift, emphasis = options.window_size, options.window_shift, options.preemphasis_coefficient
    frames = _frames(samples, size, shift)
    window, filters = _analysis(options)
    outputs = np.empty((len(frames), filters.shape[1]), np.float32)
    energies = np.zeros(len(frames), np.float32)
    # Pre-emphasis is linear, so it is applied once to the signal and not to each overlapping frame.
    emphasised = np.zeros_like(samples)
    np.multiply(samples[:-1], -emphasis, out=emphasised[1:])
    emphasised += samples
    emphasised_frames = _frames(emphasised, size, shift)
    means = np.einsum("ij->i", frames) / size if options.remove_dc_offset else energies.copy()
    for rows, block in _blocks(len(frames), options.fft_size):
        block[:, :size] = emphasised_frames[rows]
        block[:, 0] = (1 - emphasis) * frames[rows, 0]
        block -= (1 - emphasis) * means[rows, None]
        block *= window
        if with_energy:
            measured = frames[rows] - means[rows, None] if options.raw_energy else block
            energies[rows] = np.einsum("ij,ij->i", measured, measured)
        # Of numpy's norms, only the scaled ones keep to single precision, which is several times faster.
        magnitudes = np.abs(np.fft.rfft(block, norm="ortho"))
        np.matmul(np.square(magnitudes, out=magnitudes) if power else magnitudes, filters, out=outputs[rows])
    outputs *= options.fft_size ** (1 if power else 0.5)
    return outputs, energies


def window_shape(options: MelOptions) -> Array:
    angle = np.linspace(0, 2 * np.pi, options.window_size)
    hann = 0.5 - 0.5 * np.cos(angle)
    return {
        "povey": hann**0.85,
        "hamming": 0.54 - 0.46 * np.cos(angle),
        "hanning": hann,
        "sine": np.sin(angle / 2),
        "blackman": hann + (0.5 - options.blackman_coeff) * (np.cos(2 * angle) - 1),
        "rectangular": np.ones_like(angle),
    }[options.setting("window_type")]


def mel_filters(options: MelOptions) -> Array:
    """Triangles on the mel scale, as weights (FFT bins, filters)."""
    low, high = options.band
    edges = np.linspace(_mel(low), _mel(high), options.setting("num_mel_bins") + 2)
    if options.vtln_warp != 1:
        edges = _mel(_warped(700 * np.expm1(edges / 1127), options))
    mels = _mel(np.fft.rfftfreq(options.fft_size, 1 / options.sample_frequency))[:, None]
    left, centre, right = edges[:-2], edges[1:-1], edges[2:]
    filters = np.minimum((mels - left) / (centre - left), (right - mels) / (right - centre)).clip(0)
    filters[-1] = 0  # Kaldi leaves out the last bin.
    if not filters.any(axis=0).all():
        raise DtkError(
            "a mel filter is narrower than an FFT bin: lower --num-mel-bins or raise --frame-length"
        )
    return filters


def _mel(hertz: Array | float) -> Array:
    return 1127 * np.log1p(np.divide(hertz, 700))


def _warped(hertz: Array, options: MelOptions) -> Array:
    """Frequencies divided by the warp factor between two knees, with the band's edges kept in place."""
    low, high = options.band
    warp = options.vtln_warp
    upper = options.vtln_high + (options.sample_frequency / 2 if options.vtln_high < 0 else 0)
    knees = np.array([options.vtln_low * max(1, warp), upper * min(1, warp)])
    require(low < options.vtln_low and knees[0] < knees[1], "vtln_low", "between --low-freq and --vtln-high")
    require(upper < high, "vtln_high", "below --high-freq")
    return np.interp(hertz, [low, *knees, high], [low, *knees / warp, high])


@lru_cache(32)
def _analysis(options: MelOptions) -> tuple[Array, Array]:
    window = np.pad(window_shape(options), (0, options.fft_size - options.window_size))
    return window.astype(np.float32), mel_filters(options).astype(np.float32)


def _frames(samples: Array, size: int, shift: int) -> Array:
    """A view (frames, size) of a contiguous float32 signal."""
    count = max(0, 1 + (len(samples) - size) // shift)
    return np.ndarray((count, size), np.float32, samples, strides=(4 * shift, 4))


def _blocks(count: int, width: int) -> Iterator[tuple[slice, Array]]:
    """Runs of frames, each with the same scratch space."""
    scratch = np.zeros((max(1, _BLOCK_SAMPLES // width), width), np.float32)
    for first in range(0, count, len(scratch)):
        yield slice(first, first + len(scratch)), scratch[: count - first]


def _mirrored(samples: Array, options: MelOptions) -> Array:
    """The signal extended so that each shift has a frame centred on it."""
    size, shift = options.window_size, options.window_shift
    count = (len(samples) + shift // 2) // shift
    if not count:
        return samples[:0]
    start = size + shift // 2 - size // 2
    return np.pad(samples, size, "symmetric")[start : start + (count - 1) * shift + size]
