"""Charts in SVG."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dtk.inspection.markup import Markup, line, svg, tag, text

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GRID, INK = "#e2e5e9", "#444"
LETTER_WIDTH = 7.5  # Generous, at 12 pixels, as the reader's font is unknown.
_BAR_WIDTH, _BAR_HEIGHT = 160, 16


@dataclass(frozen=True)
class Curve:
    name: str
    points: Sequence[tuple[float, float]]
    ringed: float | None = None  # the x of a point to single out
    colour: int | None = None  # an index of COLOURS; by default, the curve's own place


@dataclass(frozen=True)
class Scale:
    """Maps the values from `low` to `high` onto the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return self.start + (self.end - self.start) * (value - self.low) / (self.high - self.low)

    def ticks(self, most: float, least_step: float = 0) -> Iterator[tuple[float, str]]:
        """The pixels and labels of round values, with up to `most` steps between them."""
        rough = max((self.high - self.low) / most, least_step)
        power = math.floor(math.log10(rough))
        step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power >= rough)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        for count in range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1):
            yield self(count * step), f"{count * step:,.{decimals}f}".replace("-", "\u2212")


def line_chart(
    curves: Sequence[Curve], x_label: str, y_label: str, width: int = 480, height: int = 260
) -> Markup:
    """Curves over whole numbers, such as iterations. Points that are not finite are left out."""
    drawn = [[point for point in curve.points if all(map(math.isfinite, point))] for curve in curves]
    xs, ys = zip(*[point for points in drawn for point in points] or [(0, 0)])
    x, y = _around(xs, 62, width - 10), _around(ys, height - 40, 26)
    parts = [
        text(4, 10, y_label, "start", font_weight="bold"),
        text((x.start + x.end) / 2, height - 9, x_label),
    ]
    for pixel, label in y.ticks((y.start - y.end) / 26):
        parts += [line(x.start, pixel, x.end, pixel, GRID), text(x.start - 6, pixel, label, "end", fill=INK)]
    parts.append(line(x.start, y.start, x.end, y.start, INK))
    for pixel, label in x.ticks(10, least_step=1):
        parts += [line(pixel, y.start, pixel, y.start + 4, INK), text(pixel, y.start + 14, label, fill=INK)]
    left, bottom = x.start, height + 10
    for place, (curve, points) in enumerate(zip(curves, drawn)):
        colour = COLOURS[(place if curve.colour is None else curve.colour) % len(COLOURS)]
        parts += _marks(curve, points, x, y, colour)
        size = 36 + LETTER_WIDTH * len(curve.name)
        if left > x.start and left + size > width:
            left, bottom = x.start, bottom + 18
        parts.append(line(left, bottom, left + 18, bottom, colour, stroke_width=3))
        parts.append(text(left + 24, bottom, curve.name, "start"))
        left += size
    return svg(width, bottom + 12, f"{y_label} by {x_label}", parts)


def interval_bar(value: float, low: float, high: float, largest: float) -> Markup:
    """A dot with whiskers, on a scale from 0 to `largest`, for a table's cell."""
    x, middle = Scale(0, largest or 1, 5, _BAR_WIDTH - 5), _BAR_HEIGHT / 2
    low, value, high = (x(min(each, largest)) for each in (low, value, high))
    return svg(
        _BAR_WIDTH,
        _BAR_HEIGHT,
        "the error rate and its interval",
        line(x.start, middle, x.end, middle, GRID),
        line(x.start, 2, x.start, _BAR_HEIGHT - 2, INK),
        line(low, middle, high, middle, COLOURS[-1], stroke_width=4),
        tag("circle", cx=value, cy=middle, r=4, fill=COLOURS[0]),
    )


def share_bar(value: float, largest: float) -> Markup:
    bar = tag("rect", y=3, width=120 * value / (largest or 1.0), height=10, fill=COLOURS[0])
    return svg(120, _BAR_HEIGHT, "the size beside the largest", bar)


def _around(values: Sequence[float], start: float, end: float) -> Scale:
    low, high = min(values), max(values)
    margin = 0.05 * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)
    return Scale(low - margin, high + margin, start, end)


def _marks(
    curve: Curve, points: Sequence[tuple[float, float]], x: Scale, y: Scale, colour: str
) -> Iterator[Markup]:
    path = " ".join(f"{x(across):.1f},{y(up):.1f}" for across, up in points)
    yield tag("polyline", points=path, fill="none", stroke=colour, stroke_width=2)
    for across, up in points:
        hint = tag("title", f"{curve.name}: {up:.6g} at {across:g}")
        yield tag("circle", hint, cx=x(across), cy=y(up), r=3, fill=colour)
        if across == curve.ringed:
            yield tag("circle", cx=x(across), cy=y(up), r=7, fill="none", stroke=colour, stroke_width=2)
