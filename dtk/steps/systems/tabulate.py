from pathlib import Path

from dtk.core.errors import DtkError
from dtk.scoring.bootstrap import error_interval, paired_gain
from dtk.scoring.results import RESULTS, parent_of, read_comparison, write_folders, write_results


def tabulate(results: Path, *systems: str) -> None:
    """Print a table of error rates, and write it as RESULTS.

    Each of SYSTEMS is NAME=FOLDER, where FOLDER holds ref.txt and hyp.txt, as evaluate writes them. A system
    named PARENT_SOMETHING is compared with PARENT. Intervals are 95% bootstrap intervals. Beside a
    results.tsv, systems.tsv lists the folders for the report.

        dtk tabulate exp/results.tsv tri=exp/tri/test tri_disc=exp/tri_disc/test
    """
    results, folders = Path(results), dict(map(_named_folder, systems))
    scored = {name: read_comparison(folder) for name, folder in folders.items()}
    width = max(map(len, ["system", *scored]))
    print(f"{'system':{width}}  errors   total  percent  interval      relative gain")
    for name, comparison in scored.items():
        overall, interval, gain = comparison.overall, error_interval(comparison), ""
        if (parent := parent_of(name)) in scored:
            change = paired_gain(scored[parent], comparison).relative
            gain = f"{change.value:5.1f}% over {parent} ({change.low:.1f} to {change.high:.1f})"
        counts = f"{overall.errors:6}  {overall.total:6}  {overall.percent:7.2f}"
        span = f"{interval.low:.1f} to {interval.high:.1f}"
        print(f"{name:{width}}  {counts}  {span:12}  {gain}".rstrip())
    write_results(results, scored)
    if results.name == RESULTS:
        write_folders(results.parent, folders)


def _named_folder(system: str) -> tuple[str, Path]:
    name, equals, folder = system.partition("=")
    if not (equals and name.replace("_", "").replace("-", "").isalnum() and name[0].isalnum()):
        raise DtkError(f"{system}: expected NAME=FOLDER, with a name of letters, digits, _ and -")
    return name, Path(folder)
