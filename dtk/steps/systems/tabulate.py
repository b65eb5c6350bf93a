from pathlib import Path

from dtk.core.errors import DtkError
from dtk.io.files import write_text
from dtk.io.text import read_keyed
from dtk.scoring.bootstrap import error_interval, paired_gain
from dtk.scoring.errors import Comparison, compare


def tabulate(results: Path, *systems: str) -> None:
    """Print a table of error rates, and write it as RESULTS.

    Each of SYSTEMS is NAME=FOLDER, where FOLDER holds ref.txt and hyp.txt, as evaluate writes them. A system
    named PARENT_SOMETHING is compared with PARENT. Intervals are 95% bootstrap intervals.

        dtk tabulate exp/results.tsv tri=exp/tri/test tri_disc=exp/tri_disc/test
    """
    scored = dict(map(_scored, systems))
    width = max(map(len, ["system", *scored]))
    print(f"{'system':{width}}  errors   total  percent  interval      relative gain")
    rows = ["system\terrors\ttotal\tpercent\n"]
    for name, comparison in scored.items():
        overall, interval, gain = comparison.overall, error_interval(comparison), ""
        if (parent := name.rpartition("_")[0]) in scored:
            change = paired_gain(scored[parent], comparison).relative
            gain = f"{change.value:5.1f}% over {parent} ({change.low:.1f} to {change.high:.1f})"
        span = f"{interval.low:.1f} to {interval.high:.1f}"
        print(
            f"{name:{width}}  {overall.errors:6}  {overall.total:6}  {overall.percent:7.2f}  {span:12}  {gain}".rstrip()
        )
        rows.append(f"{name}\t{overall.errors}\t{overall.total}\t{overall.percent:.2f}\n")
    write_text(results, "".join(rows))


def _scored(system: str) -> tuple[str, Comparison]:
    name, equals, folder = system.partition("=")
    if not (equals and name.replace("_", "").replace("-", "").isalnum() and name[0].isalnum()):
        raise DtkError(f"{system}: expected NAME=FOLDER, with a name of letters, digits, _ and -")
    texts = (read_keyed(Path(folder) / file) for file in ("ref.txt", "hyp.txt"))
    return name, compare(*({key: line.split() for key, line in text.items()} for text in texts))
