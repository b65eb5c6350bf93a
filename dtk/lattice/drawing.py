"""A lattice as a picture."""

import re
from collections.abc import Sequence
from html import escape

import numpy as np

from dtk.core.arrays import Array
from dtk.core.lattice import Lattice
from dtk.infer.forward_backward import forward_backward
from dtk.lattice.paths import best_path

_LANE, _MARGIN, _TOP, _BEND, _LETTER = 34, 30, 80, 22, 8  # pixels
_BEST, _OTHER = "#c2410c", "#3b6ea5"


def draw(lattice: Lattice, costs: Array, labels: Sequence[str], title: str) -> str:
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
    shapes = []
    for arc in order[::-1]:
        node_y[[lattice.source[arc], lattice.dest[arc]]] = y[arc]
    for arc in order[::-1]:
        source, dest, level = lattice.source[arc], lattice.dest[arc], y[arc]
        a, b, half = x[source], x[dest], _BEND // 2
        shapes.append(
            f'<path d="M{a} {node_y[source]}'
            f"C{a + half} {node_y[source]} {a + half} {level} {a + _BEND} {level}"
            f'H{b - _BEND}C{b - half} {level} {b - half} {node_y[dest]} {b} {node_y[dest]}" fill="none" '
            f'stroke="{_BEST if is_best[arc] else _OTHER}" stroke-width="{0.7 + 4 * posteriors[arc]:.1f}">'
            f"<title>graph cost {lattice.graph_cost[arc]:.2f}, "
            f"acoustic cost {lattice.acoustic_cost[arc]:.2f}</title></path>"
        )
    halo = 'stroke="white" stroke-width="4" paint-order="stroke"'
    shapes += [
        _text(x[node] + _BEND, level - 7, each, halo)
        for node, level, each in zip(lattice.source, y, captions)
    ]
    for across, down, time in zip(x, node_y, lattice.times):
        shapes.append(f'<circle cx="{across}" cy="{down}" r="5" fill="white" stroke="#222"/>')
        shapes.append(_text(across, _TOP - 30, str(time), 'text-anchor="middle" fill="#666"'))
    heading = f"{title}: words and posteriors, under their frame numbers"
    width, height = max(x.max(), _MARGIN + _LETTER * len(heading)) + _MARGIN, y.max() + _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="monospace" font-size="13">',
            '<rect width="100%" height="100%" fill="white"/>',
            _text(_MARGIN, 24, heading, 'font-weight="bold"'),
            *shapes,
            "</svg>\n",
        ]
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


def _text(x: int, y: int, text: str, attributes: str) -> str:
    printable = re.sub("[\0-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)  # XML cannot hold these at all.
    return f'<text x="{x}" y="{y}" {attributes}>{escape(printable)}</text>'
