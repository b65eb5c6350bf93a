"""HTML and SVG elements. Every string is escaped unless it is already `Markup`, so users' text stays text."""

import re
from collections.abc import Iterable, Sequence
from html import escape

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Markup(str):
    """Text that is ready to be written."""


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """A child may be an iterable of children. In attributes, `class_` is class and `font_size` font-size."""
    pairs = (f' {key.rstrip("_").replace("_", "-")}="{_text(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{''.join(pairs)}>{_text(children)}</{name}>")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], numeric: Sequence[int] = ()) -> Markup:
    """The `numeric` columns are set to the right."""

    def row(kind: str, cells: Sequence[object]) -> Markup:
        looks = ({"class_": "number"} if at in numeric else {} for at in range(len(cells)))
        return tag("tr", (tag(kind, cell, **look) for cell, look in zip(cells, looks)))

    return tag("div", tag("table", row("th", headings), (row("td", cells) for cells in rows)), class_="wide")


def svg(width: float, height: float, label: str, *children: object) -> Markup:
    """A picture that is complete both as a file and inside a page."""
    return tag(
        "svg",
        tag("rect", width="100%", height="100%", fill="white"),
        children,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        role="img",
        aria_label=label,
        font_family="sans-serif",
        font_size=12,
    )


def text(x: float, y: float, content: object, anchor: str = "middle", **attributes: object) -> Markup:
    """SVG text whose middle is at the height y."""
    return tag("text", content, x=x, y=y, dy="0.35em", text_anchor=anchor, **attributes)


def line(x1: float, y1: float, x2: float, y2: float, colour: str, **attributes: object) -> Markup:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, **attributes)


def _text(value: object) -> str:
    if isinstance(value, Markup):
        return value
    if isinstance(value, float):
        return f"{value:.1f}"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return "".join(map(_text, value))
    return _NOT_XML.sub("\ufffd", escape(str(value)))
