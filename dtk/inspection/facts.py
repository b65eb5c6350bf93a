"""What `dtk info` says of something: named facts, of which the first is its kind."""

from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

Facts = dict[str, object]
_MOST_LISTED, _LIST_WIDTH = 12, 60


def fact_lines(facts: Facts, indent: str = "") -> Iterator[str]:
    """Names and values in two columns. The facts of a part are indented under its name."""
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        if isinstance(value, dict):
            yield _printable(indent + name)
            yield from fact_lines(value, indent + "  ")
        else:
            yield _printable(f"{indent}{name:{width}}  {_shown(value)}").rstrip()


def span(values: ArrayLike) -> str:
    """The least and greatest, or the one value that all have."""
    if not np.size(values):
        return "none"
    return " to ".join(dict.fromkeys(map(_shown, (np.min(values), np.max(values)))))


def sizes(values: ArrayLike) -> str:
    return f"{_shown(np.sum(values))} ({span(values)} each)"


def some(names: Collection[object]) -> str:
    """How many there are, and the first few."""
    first = [str(name) for name in islice(names, _MOST_LISTED)]
    while len(first) > 1 and len(", ".join(first)) > _LIST_WIDTH:
        first.pop()
    return f"{len(names):,} ({', '.join(first)}{', ...' * (len(names) > len(first))})" if names else "0"


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1e4 <= abs(float(value)) < 1e15 else f"{value:,.5g}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


def _printable(line: str) -> str:
    """A file's own text must not steer the terminal."""
    return "".join("\ufffd" if letter < " " or "\x7f" <= letter < "\xa0" else letter for letter in line)
