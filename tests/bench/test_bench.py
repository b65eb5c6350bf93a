import os
import re

import pytest

from bench.case import Case
from bench.cases import GROUPS
from bench.inputs import SYNTHETIC
from bench.measure import Failure, Shell
from bench.report import write_tables
from bench.session import Session
from dtk.cli.catalogue import command_files

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="the benchmark needs Linux")


def test_every_command_is_timed():
    lines = " ".join(case.ours for cases in GROUPS.values() for case in cases)
    assert set(re.findall(r"\bdtk ([a-z][a-z-]*)", lines)) == set(command_files())


def test_a_line_has_one_core_and_a_failure_in_a_pipe_is_reported(tmp_path):
    shell = Shell(tmp_path, {"PATH": os.environ["PATH"]})
    shell.run("nproc", tmp_path / "one.log", cores=1)
    assert (tmp_path / "one.out").read_text() == "1\n"
    with pytest.raises(Failure, match="absent"):
        shell.run("cat absent | cat", tmp_path / "two.log")


@pytest.mark.parametrize(("kaldi", "peer", "check"), [("bin", "Kaldi", "a b"), ("", "", "")])
def test_the_peer_runs_only_if_it_is_installed(tmp_path, kaldi, peer, check):
    session = Session(
        SYNTHETIC, tmp_path, {"PATH": os.environ["PATH"], "shared": "", "kaldi": kaldi}, 2, False
    )
    result = session.result(Case("echo", "echo a >$out/x", "echo b >$out/x", "cat $ours/x $peer/x"))
    write_tables(tmp_path / "table", [result])
    row = dict(zip(*(line.split("\t") for line in (tmp_path / "table.tsv").read_text().splitlines())))
    assert (row["case"], row["peer"], row["check"]) == ("echo", peer, check)
