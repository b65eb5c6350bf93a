"""The report's table of systems."""

import math
from collections.abc import Iterator, Sequence

from dtk.inspection.charts import interval_bar
from dtk.inspection.findings import Result
from dtk.inspection.markup import Markup, table, tag
from dtk.scoring.bootstrap import Interval, error_interval, paired_gain
from dtk.scoring.results import parent_of

_Z = 1.959964  # 95% of a Gaussian lies within this many deviations.
_HEADINGS = ("system", "errors", "total", "percent", "95% interval", "")
_GAIN_HEADINGS = ("against", "relative gain", "95% interval", "verdict")


def standings(results: Sequence[Result]) -> Iterator[Markup]:
    intervals = list(map(_interval, results))
    largest = max((each.high for each in intervals if math.isfinite(each.high)), default=100.0)
    lowest = min(result.percent for result in results)
    gains = [_gain(result, results) for result in results]
    rows = (
        [
            result.name,
            f"{result.errors:,}",
            f"{result.total:,}",
            tag("b" if result.percent == lowest else "span", f"{result.percent:.2f}"),
            _span(interval) if interval.low < interval.high or result.comparison else "",
            interval_bar(interval.value, interval.low, interval.high, largest),
            *(gain or [""] * len(_GAIN_HEADINGS) * any(gains)),
        ]
        for result, interval, gain in zip(results, intervals, gains)
    )
    yield table(_HEADINGS + _GAIN_HEADINGS * any(gains), rows, numeric=(1, 2, 3, 4, 7, 8))
    notes = []
    if any(result.swept for result in results):
        notes.append("Each system has the LM weight and insertion penalty that are best on these data.")
    if any(result.comparison for result in results):
        notes.append("Intervals come from resampling the utterances.")
    if any(gains):
        notes.append("A system is better or worse when the interval of its paired gain leaves out zero.")
    if not all(result.comparison for result in results):
        notes.append(
            "Rows with no transcripts have Wilson's interval, which takes errors to be independent, "
            "and no paired test."
        )
    yield tag("p", " ".join(notes), class_="note")


def wilson_interval(errors: int, total: int) -> Interval:
    centre = errors + _Z**2 / 2
    reach = _Z * math.sqrt(errors * (total - errors) / total + _Z**2 / 4)
    low, high = (100 * max(0, centre + side * reach) / (total + _Z**2) for side in (-1, 1))
    return Interval(100 * errors / total, low, high)


def _interval(result: Result) -> Interval:
    if result.comparison:
        return error_interval(result.comparison)
    if result.errors > result.total or not result.total:  # Not a proportion.
        return Interval(result.percent, result.percent, result.percent)
    return wilson_interval(result.errors, result.total)


def _gain(result: Result, results: Sequence[Result]) -> list[object]:
    """Against the system's parent, or else the first system, if the two have the same references."""
    original = next(each for each in results if each.comparison is result.comparison)
    if result.comparison and original is not result:
        return ["", "", "", tag("span", f"repeats {original.name}", class_="note")]
    baseline = next((each for each in results if each.name == parent_of(result.name)), results[0])
    before, after = baseline.comparison, result.comparison
    if not (before and after) or before is after or before.references != after.references:
        return []
    gain = paired_gain(before, after)
    hint = f"fewer errors on {gain.probability:.1%} of resampled test sets"
    verdict = tag("span", gain.verdict, class_=gain.verdict.split()[-1], title=hint)
    return [
        baseline.name,
        f"{gain.relative.value:.1f}%".replace("-", "\u2212"),
        _span(gain.relative),
        verdict,
    ]


def _span(interval: Interval) -> str:
    return f"{interval.low:.1f} to {interval.high:.1f}".replace("-", "\u2212")
