"""A lattice as a picture."""

from collections.abc import Sequence

import numpy as np

from dtk.core.arrays import Array
from dtk.core.lattice import Lattice
from dtk.infer.forward_backward import forward_backward
from dtk.inspection.charts import COLOURS, INK
from dtk.inspection.markup import Markup, svg, tag, text
from dtk.lattice.paths import best_path

_LANE, _MARGIN, _TOP, _BEND, _LETTER = 34, 30, 80, 22, 8  # pixels
_OTHER, _BEST = COLOURS[:2]


def lattice_picture(lattice: Lattice, costs: Array, labels: Sequence[str], title: str) -> Markup:
    """A self-contained SVG, given each arc's label. Nodes go by time, and the best path is on top."""
    posteriors = forward_backward(lattice, costs).arcs
    is_best = np.isin(np.arange(lattice.num_arcs), best_path(lattice, costs))
    captions = [f"{label} {posterior:.2f}".strip() for label, posterior in zip(labels, posteriors)]
    column = np.argsort(np.argsort(lattice.times, kind="stable"))
    left, right = column[lattice.source], column[lattice.dest]
    x = _MARGIN + _positions(left, right, [2 * _BEND + _LETTER * len(each) for each in captions])[column]
    order = np.lexsort((-posteriors, ~is_best))
    y = _TOP + _LANE * _lanes(left, right, order)
    node_y = np.full(lattice.num_nodes, _TOP)
    for arc in order[::-1]:
        node_y[[lattice.source[arc], lattice.dest[arc]]] = y[arc]
    heading = f"{title}: words and posteriors, under their frame numbers"
    shapes = [text(_MARGIN, 20, heading, "start", font_weight="bold")]
    for arc in order[::-1]:
        source, dest = lattice.source[arc], lattice.dest[arc]
        hint = f"graph cost {lattice.graph_cost[arc]:.2f}, acoustic cost {lattice.acoustic_cost[arc]:.2f}"
        route = _route(x[source], node_y[source], y[arc], x[dest], node_y[dest])
        look = {"stroke": _BEST if is_best[arc] else _OTHER, "stroke_width": 0.7 + 4 * posteriors[arc]}
        shapes.append(tag("path", tag("title", hint), d=route, fill="none", **look))
    for node, level, caption in zip(lattice.source, y, captions):
        halo = {"stroke": "white", "stroke_width": 4, "paint_order": "stroke"}
        shapes.append(text(x[node] + _BEND, level - 11, caption, "start", **halo))
    for across, down, time in zip(x, node_y, lattice.times):
        shapes.append(tag("circle", cx=across, cy=down, r=5, fill="white", stroke=INK))
        shapes.append(text(across, _TOP - 34, time, fill=INK))
    width = max(x.max(), _MARGIN + _LETTER * len(heading)) + _MARGIN
    return svg(width, y.max() + _MARGIN, heading, shapes)


def _route(left: int, start: int, lane: int, right: int, end: int) -> str:
    """An SVG path that bends from one node's height into its lane, and out to the other's."""
    half = _BEND // 2
    return (
        f"M{left} {start}C{left + half} {start} {left + half} {lane} {left + _BEND} {lane}"
        f"H{right - _BEND}C{right - half} {lane} {right - half} {end} {right} {end}"
    )


def _positions(left: Array, right: Array, widths: Sequence[int]) -> Array:
    """Each column's offset, as far left as the arcs' widths and the frame numbers allow."""
    x = np.zeros(right.max() + 1, int)
    for column in range(1, len(x)):
        arriving = (x[left[arc]] + widths[arc] for arc in np.flatnonzero(right == column).tolist())
        x[column] = max([x[column - 1] + 5 * _LETTER, *arriving])
    return x


def _lanes(left: Array, right: Array, order: Array) -> Array:
    """Give each arc in turn the first lane that is free between its columns."""
    taken, lanes = np.zeros((len(order), right.max()), bool), np.zeros(len(order), int)
    for arc in order:
        lanes[arc] = taken[:, left[arc] : right[arc]].any(1).argmin()
        taken[lanes[arc], left[arc] : right[arc]] = True
    return lanes
