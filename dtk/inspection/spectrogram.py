"""A picture of a waveform and its spectrogram, above tiers of labelled times."""

import base64
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from dtk.core.arrays import Array
from dtk.inspection.charts import COLOURS, INK, LETTER_WIDTH, Scale
from dtk.inspection.markup import Markup, line, svg, tag, text
from dtk.io.audio import Audio
from dtk.io.textgrid import Interval

Tiers = Mapping[str, Sequence[Interval]]
_WINDOW_SECONDS = 0.006  # Shorter than a pitch period, so that formants show and harmonics do not.
_DECIBELS = 55  # from white to black
_PIXELS_PER_SECOND, _LEAST_WIDTH = 350, 700
_WAVE_TOP, _TOP, _BOTTOM, _TIER_HEIGHT = 28, 96, 336, 30


def spectrogram(audio: Audio, tiers: Tiers, start: float, max_hertz: float, title: str) -> Markup:
    """`audio` begins at the time `start` of the tiers. Its channels are averaged."""
    samples, max_hertz = audio.samples.mean(axis=1), min(max_hertz, audio.rate / 2)
    width = max(_LEAST_WIDTH, round(_PIXELS_PER_SECOND * audio.duration))
    left = round(max([56, *(14 + LETTER_WIDTH * len(name) for name in tiers)]))
    x, y = Scale(start, start + audio.duration, left, left + width), Scale(0, max_hertz / 1000, _BOTTOM, _TOP)
    box = {"x": left, "y": _TOP, "width": width, "height": _BOTTOM - _TOP}
    picture = base64.b64encode(_png(_greys(samples, audio.rate, width, max_hertz))).decode()
    parts = [
        text(left, 14, title, "start", font_weight="bold"),
        _waveform(samples, left, width),
        tag("image", href=f"data:image/png;base64,{picture}", preserveAspectRatio="none", **box),
        tag("rect", fill="none", stroke=INK, **box),
        text(left - 7, _TOP - 16, "kHz", "end", fill=INK),
    ]
    for pixel, label in y.ticks(8):
        parts += [line(left - 4, pixel, left, pixel, INK), text(left - 7, pixel, label, "end", fill=INK)]
    top = _BOTTOM + 8
    for name, spans in tiers.items():
        parts += [text(left - 7, top + _TIER_HEIGHT / 2, name, "end"), *_tier(spans, x, top)]
        top += _TIER_HEIGHT
    for pixel, label in x.ticks(width / 70):
        parts += [line(pixel, top, pixel, top + 4, INK), text(pixel, top + 14, label, fill=INK)]
    parts.append(text(left + width / 2, top + 32, "seconds"))
    return svg(left + width + 24, top + 44, f"the spectrogram of {title}", parts)


def _greys(samples: Array, rate: int, width: int, max_hertz: float) -> Array:
    """(frequencies from the highest, width) bytes; loud is dark."""
    size = max(4, round(_WINDOW_SECONDS * rate))
    emphasised = np.pad(np.append(0, samples[1:] - 0.97 * samples[:-1]), (size // 2, size))
    centres = ((np.arange(width) + 0.5) * len(samples) / width).astype(int)
    frames = emphasised[centres[:, None] + np.arange(size)] * np.hanning(size)
    highest = max(1, round(max_hertz / rate * 4 * size))
    levels = 20 * np.log10(np.abs(np.fft.rfft(frames, 4 * size)[:, highest::-1].T).clip(1e-6))
    black = max(levels.max(), 0)  # Digital silence stays white.
    return (255 * ((black - levels) / _DECIBELS).clip(0, 1)).astype(np.uint8)


def _png(greys: Array) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIB4x", greys.shape[1], greys.shape[0], 8)
    rows = zlib.compress(np.pad(greys, ((0, 0), (1, 0))).tobytes())  # A row starts with its filter, 0.
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def _waveform(samples: Array, left: int, width: int) -> Markup:
    firsts, peak = np.arange(width) * len(samples) // width, float(np.abs(samples).max()) or 1.0
    y = Scale(-peak, peak, _TOP - 4, _WAVE_TOP)
    highs, lows = (
        list(enumerate(end.reduceat(samples, firsts).tolist())) for end in (np.maximum, np.minimum)
    )
    outline = " ".join(f"{left + at},{y(value):.1f}" for at, value in highs + lows[::-1])
    return tag("polygon", points=outline, fill=INK, stroke=INK, stroke_width="0.5")


def _tier(spans: Sequence[Interval], x: Scale, top: int) -> Iterator[Markup]:
    yield tag("rect", x=x.start, y=top, width=x.end - x.start, height=_TIER_HEIGHT, fill="#eee", stroke=INK)
    for start, end, label in spans:
        if end <= x.low or start >= x.high:
            continue
        left, right = max(x(start), x.start), min(x(end), x.end)
        for edge in left, right:
            yield line(edge, _WAVE_TOP, edge, _BOTTOM, COLOURS[1], stroke_opacity="0.35")
        box = tag("rect", x=left, y=top, width=right - left, height=_TIER_HEIGHT, fill="#e8f3fb", stroke=INK)
        # A label that would not fit is made smaller, or else turned on its side.
        middle, size = (left + right) / 2, min(12.0, 1.35 * (right - left) / len(label))
        look: dict[str, object] = {"font_size": size}
        if size < (turned := min(11.0, right - left, 1.35 * _TIER_HEIGHT / len(label))) - 1:
            look = {"font_size": turned, "transform": f"rotate(-90 {middle:.1f} {top + _TIER_HEIGHT / 2})"}
        hint = tag("title", f"{label}: {start:.3f} to {end:.3f} s")
        yield tag("g", hint, box, text(middle, top + _TIER_HEIGHT / 2, label, "middle", **look))
