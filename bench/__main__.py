"""Times dtk beside Kaldi, and writes GROUP.md and GROUP.tsv for each group of cases (default: headline)."""

import compileall
import os
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import click

from bench.cases import GROUPS
from bench.inputs import REAL, SYNTHETIC
from bench.measure import ROOT, Failure
from bench.report import MARKDOWN_HEAD, Result, markdown_row, write_tables
from bench.session import Session

_KALDI = "kaldi=5.5.1172=cpu*"


@click.command(help=__doc__)
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS)))
@click.option("--corpus", type=click.Choice([each.corpus for each in REAL]), help="Only this corpus.")
@click.option("--only", default="", help="Only the cases whose names match this regular expression.")
@click.option("--utterances", type=click.IntRange(2), help="Try each case once, unpinned, on so few.")
@click.option("--kaldi/--no-kaldi", default=True, help="Whether to run Kaldi too.")
@click.option("--keep-kaldi", is_flag=True, help="Keep Kaldi's runs, and reuse those that were kept before.")
@click.option("--work", type=click.Path(path_type=Path, resolve_path=True), default=ROOT / "build/bench")
def main(
    groups: tuple[str, ...],
    corpus: str | None,
    only: str,
    utterances: int | None,
    kaldi: bool,
    keep_kaldi: bool,
    work: Path,
) -> None:
    variables, failures = _variables(kaldi), 0
    corpora = [each for each in REAL if corpus in (None, each.corpus)] if variables["shared"] else [SYNTHETIC]
    compileall.compile_dir(ROOT / "dtk", quiet=1)  # as pip does when it installs
    work.mkdir(parents=True, exist_ok=True)
    for group in groups or ["headline"]:
        sessions = {each.corpus: Session(each, work, variables, utterances, keep_kaldi) for each in corpora}
        cases, results = [case for case in GROUPS[group] if re.search(only, case.name)], []
        print(f"\n### {group}\n\n{MARKDOWN_HEAD}", flush=True)
        for case, (name, session) in product(cases, sessions.items()):
            try:
                results.append(session.result(case))
            except Failure as failure:
                results.append(Result(case, name, check=f"FAILED: {failure.message}"))
                failures += 1
            print(markdown_row(results[-1].cells()), flush=True)
            write_tables(work / group, results)
        for session in sessions.values():
            session.discard_outputs()
    if failures:
        raise click.ClickException(f"{failures} cases failed")


def _variables(with_kaldi: bool) -> dict[str, str]:
    """The environment of every line. `shared` and `kaldi` are empty if those are absent."""
    shared = Path(os.environ.get("DTK_SHARED", ROOT.parent / "shared")).resolve()
    if not (real := (shared / "kaldi").is_dir()):
        click.echo(f"{shared} has no corpora and models (set DTK_SHARED): using synthetic speech.", err=True)
    if not (kaldi := _kaldi_folder() if with_kaldi else ""):
        click.echo("Without Kaldi (set KALDI_BIN, or install micromamba): timing dtk alone.", err=True)
    path = os.pathsep.join(filter(None, [str(Path(sys.executable).parent), os.environ["PATH"], kaldi]))
    threads = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "MKL", "OMP")}
    places = {"root": str(ROOT), "shared": str(shared) if real else "", "kaldi": kaldi}
    return {**os.environ, **threads, **places, "PATH": path, "PYTHONPATH": str(ROOT)}


def _kaldi_folder() -> str:
    """Where Kaldi's programs are, after installing them if need be."""
    own = ROOT / ".kaldi"
    path = os.pathsep.join([os.environ.get("KALDI_BIN", ""), os.environ["PATH"], str(own / "bin")])
    if not shutil.which("gmm-latgen-faster", path=path) and shutil.which("micromamba"):
        click.echo(f"Installing Kaldi into {own}", err=True)
        subprocess.run(["micromamba", "create", "-qy", "-p", own, "-c", "conda-forge", _KALDI], stdout=2)
    program = shutil.which("gmm-latgen-faster", path=path)
    return str(Path(program).absolute().parent) if program else ""


if __name__ == "__main__":
    main()
