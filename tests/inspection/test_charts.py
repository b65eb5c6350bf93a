from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import binomtest

from dtk.inspection.charts import Curve, Scale, line_chart
from dtk.inspection.standings import wilson_interval


def test_ticks_are_few_distinct_and_where_their_labels_say():
    rng = np.random.default_rng(0)
    for _ in range(300):
        size = 10 ** rng.uniform(-6, 6)
        low = size * rng.normal(0, 20)
        scale = Scale(low, low + size, 0, 100)
        pixels, labels = zip(*scale.ticks(6))
        assert 2 <= len(set(labels)) == len(labels) <= 7
        values = [float(label.replace("\u2212", "-").replace(",", "")) for label in labels]
        np.testing.assert_allclose(list(map(scale, values)), pixels, atol=1e-6)


@pytest.mark.parametrize("values", [[], [0.0], [5, 5], [1, np.nan, np.inf, 2], [-1e12, 1e-12]])
def test_any_curve_stays_inside_the_picture(values):
    chart = ElementTree.fromstring(line_chart([Curve("<b>\0", list(enumerate(values)))], "x", "y", 400, 200))
    dots = chart.findall("{*}circle")
    assert len(dots) == np.isfinite(values).sum()
    assert all(0 < float(dot.get("cx")) < 400 and 0 < float(dot.get("cy")) < 200 for dot in dots)


def test_more_is_up_and_later_is_right():
    chart = ElementTree.fromstring(line_chart([Curve("a", [(0, -2), (1, -1)], ringed=1)], "x", "y"))
    first, second, ring = (
        [float(dot.get(name)) for name in ("cx", "cy")] for dot in chart.findall("{*}circle")
    )
    assert second[0] > first[0] and second[1] < first[1] and ring == second


@pytest.mark.parametrize("errors", [0, 7, 300])
def test_wilson_interval_is_scipys(errors):
    ours, theirs = wilson_interval(errors, 300), binomtest(errors, 300).proportion_ci(method="wilson")
    np.testing.assert_allclose([ours.low, ours.high], 100 * np.array(theirs), atol=1e-5)
