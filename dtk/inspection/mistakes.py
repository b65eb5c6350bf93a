"""The report's account of one system's errors."""

from collections import Counter
from collections.abc import Iterator

from dtk.inspection.markup import Markup, table, tag
from dtk.scoring.errors import Comparison, kind_of


def mistakes(comparison: Comparison, top: int) -> Iterator[Markup]:
    """The `top` most frequent errors of each kind, and the `top` utterances with the most errors."""
    counts = comparison.utterances
    aligned = {key: comparison.alignment(key) for key in counts if counts[key].errors}
    if missing := comparison.missing:
        yield tag("p", f"{len(missing):,} of the utterances have no hypothesis, and count as deletions.")
    if not aligned:
        yield tag("p", "There are no errors.")
        return
    pairs = Counter(pair for alignment in aligned.values() for pair in alignment).most_common()
    lists = []
    for kind, headings in (
        ("substitution", ["reference", "taken for"]),
        ("deletion", ["deleted"]),
        ("insertion", ["inserted"]),
    ):
        if rows := [[*filter(None, pair), count] for pair, count in pairs if kind_of(pair) == kind]:
            lists.append(table([*headings, "times"], rows[:top], numeric=[len(headings)]))
    yield tag("h4", "Top confusions")
    yield tag("div", lists, class_="side-by-side")
    yield tag("h4", "Worst utterances")
    legend = (tag("span", kind, class_=f"pair {kind}") for kind in ("substitution", "deletion", "insertion"))
    yield tag("p", "The reference is above the hypothesis. ", legend, class_="note")
    for key in sorted(aligned, key=lambda key: (-counts[key].errors, counts[key].total))[:top]:
        columns = (
            tag("span", (tag("bdi", word or "\u2013") for word in pair), class_=f"pair {kind_of(pair)}")
            for pair in aligned[key]
        )
        caption = tag(
            "div", tag("b", key), f" {counts[key].errors} wrong in {counts[key].total}", class_="note"
        )
        yield tag("div", caption, tag("div", columns), class_="utterance")
