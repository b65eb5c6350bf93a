"""Job arrays on a real Slurm, which .ci/slurm starts."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.io.codecs import FEATURES, MATRIX
from dtk.io.tables import read_table, write_table
from dtk.stages.features.compute_cmvn_stats import compute_cmvn_stats
from dtk.stages.features.copy_feats import copy_feats
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment
from dtk.steps.slurm import SlurmSettings

FEATS = {f"u{number}": np.full((number + 1, 2), number, np.float32) for number in range(5)}


@pytest.fixture
def slurm(needs_slurm, tmp_path, monkeypatch):
    """Two tasks with one retry, in a folder that holds feats.ark."""
    monkeypatch.chdir(tmp_path)
    write_table("ark,scp:feats.ark,feats.scp", FEATURES, FEATS.items())
    Path("slurm.conf").write_text("--retries=1\n")
    return Cluster("slurm", 2, Path("slurm.conf"))


def feats_after(script):
    """A table whose every reader first runs a shell script."""
    Path("before.sh").write_text(script)
    return "ark:. ./before.sh; cat feats.ark |"


def copied(cluster, rspecifier, folder="exp"):
    with Experiment(folder, cluster) as run:
        return dict(read_table(run.table("copy", copy_feats, rspecifier), FEATURES))


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("waited a minute")


def test_an_array_gives_the_local_result_and_a_rerun_submits_nothing(slurm):
    folder = Path("my exp, 100%a 'x' $(touch oops)")
    cluster = Cluster("slurm", 3)
    result = copied(cluster, "scp:feats.scp", folder)
    np.testing.assert_equal(list(result.items()), list(copied(Cluster(), "scp:feats.scp").items()))
    assert not Path("oops").exists()
    assert (folder / "times.tsv").read_text().count("copy-feats") == 3
    shutil.rmtree(folder / "log")
    np.testing.assert_equal(copied(cluster, "scp:feats.scp", folder), FEATS)
    assert not (folder / "log").exists()


@pytest.mark.parametrize("kill", ["kill -9 $PPID", "scancel ${SLURM_ARRAY_JOB_ID}_2; sleep 60"])
def test_a_task_that_is_killed_once_is_the_only_one_rerun(slurm, kill):
    script = f"""echo $SLURM_ARRAY_TASK_ID >> started
        if [ $SLURM_ARRAY_TASK_ID = 2 ] && mkdir killed; then {kill}; fi"""
    np.testing.assert_equal(copied(slurm, feats_after(script)), FEATS)
    assert sorted(Path("started").read_text().split()) == ["1", "2", "2"]
    assert Path("exp/log/copy.2.failed-1.log").exists()


def test_retries_are_bounded_and_a_rerun_keeps_the_finished_tasks(slurm):
    table = feats_after(
        "echo $SLURM_ARRAY_TASK_ID >> started; [ $SLURM_ARRAY_TASK_ID = 1 -o -e mended ] || exit 3"
    )
    with pytest.raises(DtkError, match=r"task 2 failed: .*exit status 3 .see .*log/copy.2.log"):
        copied(slurm, table)
    assert not Path("exp/copy.scp").exists()
    Path("mended").touch()
    np.testing.assert_equal(copied(slurm, table), FEATS)
    assert sorted(Path("started").read_text().split()) == ["1", "2", "2", "2"]


def test_the_share_that_may_be_skipped_is_of_all_the_shards(slurm):
    def summed(spoilt):
        feats = {key: value + np.nan if key in spoilt else value for key, value in FEATS.items()}
        write_table("ark:spoilt", FEATURES, feats.items())
        with Experiment("exp", slurm) as run:
            return list(dict(read_table(run.table("cmvn", compute_cmvn_stats, "ark:spoilt"), MATRIX)))

    assert summed({"u3", "u4"}) == ["u0", "u1", "u2"]  # These two are all of the second shard.
    with pytest.raises(DtkError, match=r"skipped 3 of 5 utterances.*u0: "):
        summed({"u0", "u1", "u2"})


def test_the_settings_reach_slurm(slurm):
    Path("slurm.conf").write_text("--mem=321M\n--time=7\n--max-jobs=1\n")
    copied(slurm, feats_after("scontrol show job ${SLURM_ARRAY_JOB_ID}_1 >> job"))
    assert {"MinMemoryNode=321M", "TimeLimit=00:07:00", "ArrayTaskThrottle=1"} <= set(
        Path("job").read_text().split()
    )
    Path("slurm.conf").write_text("--partition=nowhere\n")
    with pytest.raises(DtkError, match="invalid partition"):
        copied(slurm, "scp:feats.scp")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_jobs_are_cancelled_by_an_interrupt_or_by_the_run_after_a_kill(slurm, stop):
    table = feats_after("echo $SLURM_ARRAY_JOB_ID > draft; mv draft job; sleep 100")
    script = f"""import signal; from tests.steps.test_slurm import *
signal.signal(signal.SIGINT, signal.default_int_handler); copied(Cluster("slurm", 1), {table!r})"""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen([sys.executable, "-c", script], env=environment) as driver:
        wait_until(Path("job").exists)
        driver.send_signal(stop)
    if stop == signal.SIGKILL:
        with Experiment("exp", slurm):
            pass
    job = Path("job").read_text().strip()
    state = subprocess.check_output(
        ["squeue", "-h", "--states=all", "--format=%T", f"--jobs={job}"], text=True
    )
    assert state.strip() in ("COMPLETING", "CANCELLED")


def test_the_shipped_settings_are_read():
    settings = SlurmSettings.read(Path(__file__).parents[2] / "conf/slurm.conf")
    assert settings == SlurmSettings(("--mem=2G", "--time=4:00:00"), max_jobs=100, retries=2)


def test_settings_as_people_type_them(tmp_path):
    text = '--partition = "short"  # quick\r\n\r\n--exclusive\r\n--max_jobs=3\r\n--qos high\r\n'
    (tmp_path / "conf").write_bytes(text.encode("utf-8-sig"))
    assert SlurmSettings.read(tmp_path / "conf") == SlurmSettings(
        ("--partition=short", "--exclusive", "--qos=high"), 3
    )


@pytest.mark.parametrize("line", ["mem=2G", "--retries=many", "--array=1-4"])
def test_a_bad_setting_is_named(tmp_path, line):
    (tmp_path / "conf").write_text(f"# comment\n{line}\n")
    with pytest.raises(DtkError, match="conf:2: "):
        SlurmSettings.read(tmp_path / "conf")


def test_a_line_from_a_batch_script_is_pointed_out(tmp_path, caplog):
    (tmp_path / "conf").write_text("--mem=1G\n#SBATCH --time=5\n")
    assert SlurmSettings.read(tmp_path / "conf") == SlurmSettings(("--mem=1G",))
    assert "conf:2: this line is a comment" in caplog.text
