"""An experiment's report: one HTML page, with no scripts and nothing to fetch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dtk.inspection.charts import Curve, line_chart, share_bar
from dtk.inspection.findings import Findings, Result, Training
from dtk.inspection.markup import Markup, table, tag
from dtk.inspection.mistakes import mistakes
from dtk.inspection.standings import standings

_TIME_ROWS = 15
_HEAD = Markup("""
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2128; background: white; max-width: 1060px;
  margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ccd1d7 }
h3, h4 { margin: 1.2em 0 .4em }
nav a { margin-right: 1.2em; color: #0072b2; display: inline-block }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em .55em; text-align: left; white-space: nowrap; border-bottom: 1px solid #e2e5e9 }
th { border-color: #888 }
td svg { vertical-align: middle }
details { border-bottom: 1px solid #e2e5e9; padding: .4em 0 }
summary { cursor: pointer }
.number { text-align: right }
.wide { overflow-x: auto; max-width: 100% }
.side-by-side { display: flex; flex-wrap: wrap; gap: 1em 3em; align-items: start }
.side-by-side > svg { max-width: 100%; height: auto }
.note, .noise { color: #57606a }
.better { color: #00704f; font-weight: bold }
.worse { color: #b33c00; font-weight: bold }
.utterance { margin: .7em 0; break-inside: avoid }
.pair { display: inline-flex; flex-direction: column; text-align: center; padding: .1em .4em;
  margin: 0 2px 4px 0; border-radius: 3px; background: #f4f5f7; color: #1c2128 }
.substitution { background: #ffe2a8 }
.deletion { background: #ffcfc9 }
.insertion { background: #c6e3fa }
</style>
""")


def page(findings: Findings, top: int) -> str:
    sections = {
        "Systems": _systems(findings),
        "Training": _trainings(findings),
        "Errors": _errors(findings.results, top),
        "Time": _times(findings.times),
        "Left out": (tag("p", fault) for fault in findings.faults),
    }
    filled = {name: parts for name, section in sections.items() if (parts := list(section))}
    anchors = {name: name.lower().replace(" ", "-") for name in filled}
    title = "Experiment " + "/".join(findings.folder.resolve().parts[-2:]).lstrip("/")
    body = (
        tag("h1", title),
        tag("nav", (tag("a", name, href=f"#{anchor}") for name, anchor in anchors.items())),
        (tag("section", tag("h2", name), parts, id=anchors[name]) for name, parts in filled.items()),
    )
    html = tag("html", tag("head", _HEAD, tag("title", title)), tag("body", body), lang="en")
    return f"<!DOCTYPE html>\n{html}\n"


def _systems(findings: Findings) -> Iterator[Markup]:
    yield from (
        standings(findings.results) if findings.results else [tag("p", "No system has been tested yet.")]
    )
    if findings.held_out:
        yield tag("h3", "On the held-out speakers")
        yield from standings(findings.held_out)


def _trainings(findings: Findings) -> Iterator[Markup]:
    for name, runs in findings.trainings.items():
        yield tag("h3", name)
        match runs[0].selection:
            case {"criterion": criterion, "iteration": kept}:
                outcome = (
                    f"Iteration {kept} was kept" if kept else "No iteration beat the parent, which was kept"
                )
                yield tag("p", f"Criterion: {criterion}. {outcome} (ringed).", class_="note")
        charts = [
            line_chart([_curve(run, run.objectives) for run in runs], "iteration", "objective per frame")
        ]
        if held_out := [_curve(run, run.held_out) for run in runs if run.held_out]:
            charts.append(line_chart(held_out, "iteration", "held-out error, percent"))
        yield tag("div", charts, class_="side-by-side")


def _curve(run: Training, points: Sequence[tuple[float, float]]) -> Curve:
    name = "tuning run" if run.tuning else "final run"
    return Curve(name, points, run.selection.get("iteration"), colour=int(run.tuning))


def _errors(results: Sequence[Result], top: int) -> Iterator[Markup]:
    """Each folder once, under all its names. The one with the fewest errors is unfolded."""
    transcribed = [result for result in results if result.comparison]
    best = min(transcribed, key=lambda result: result.percent, default=None)
    for result in transcribed:
        same = [other for other in transcribed if other.comparison is result.comparison]
        if result is not same[0] or not result.comparison:
            continue
        counts = result.comparison.overall
        facts = (
            f": {result.percent:.2f}%, from {counts.substitutions:,} substituted, "
            f"{counts.deletions:,} deleted and {counts.insertions:,} inserted"
        )
        match result.score:
            case {"lm_weight": int() | float() as weight, "penalty": int() | float() as penalty}:
                facts += f", at LM weight {weight:g} and penalty {penalty:g}"
        summary = tag("summary", tag("b", " = ".join(each.name for each in same)), facts)
        yield tag(
            "details", summary, mistakes(result.comparison, top), **{"open": ""} if result is best else {}
        )


def _times(times: dict[str, list[dict[str, Any]]]) -> Iterator[Markup]:
    tasks = [(folder, task) for folder, rows in times.items() for task in rows if task["stage"] != "copy"]
    if not tasks:
        return
    cpu, wall = (_seconds((task for _, task in tasks), kind) for kind in ("cpu", "wall"))
    yield tag("p", f"The finished steps took {cpu:,.1f} CPU seconds, in {wall:,.1f} seconds by the clock.")
    by_stage = _time_table("stage", ((task["stage"], task) for _, task in tasks))
    yield tag("div", by_stage, _time_table("folder", tasks), class_="side-by-side")


def _time_table(heading: str, tasks: Iterable[tuple[str, dict[str, Any]]]) -> Markup:
    groups = defaultdict(list)
    for name, task in tasks:
        groups[name].append(task)
    ranked = sorted(groups.items(), key=lambda item: (-_seconds(item[1], "cpu"), item[0]))
    if len(rest := ranked[_TIME_ROWS:]) > 1:
        ranked[_TIME_ROWS:] = [(f"{len(rest)} others", [task for _, group in rest for task in group])]
    largest, rows = max(_seconds(group, "cpu") for _, group in ranked), []
    for name, group in ranked:
        wall, cpu = _seconds(group, "wall"), _seconds(group, "cpu")
        rows.append([name, f"{len(group):,}", f"{wall:,.1f}", f"{cpu:,.1f}", share_bar(cpu, largest)])
    return table([heading, "tasks", "clock s", "CPU s", ""], rows, numeric=(1, 2, 3))


def _seconds(tasks: Iterable[dict[str, Any]], kind: str) -> float:
    return sum(task[kind] for task in tasks)
