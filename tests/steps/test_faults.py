"""Real training under kills, a full disk, Slurm and a cold kernel cache."""

import errno
import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import dtk
from dtk.core.errors import DtkError
from dtk.models.files import read_model
from dtk.stages.graphs.prepare_lang import prepare_lang
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment
from dtk.steps.system import System
from dtk.steps.systems.make_features import make_features
from dtk.steps.systems.synthesise_corpus import CorpusSize, synthesise_corpus
from dtk.steps.systems.train_mono import train_mono

FILE_OPERATIONS = {"open", "write", "close", "replace", "unlink", "mkdir", "rmdir", "flock", "ftruncate"}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A tiny corpus, with the model of an undisturbed run in clean/."""
    folder = tmp_path_factory.mktemp("faults")
    synthesise_corpus(folder, size=CorpusSize(3, 6))
    make_features(folder / "train")
    prepare_lang(folder / "lexicon.txt", folder / "lang")
    train(folder, folder / "clean")
    return folder


def train(corpus, folder, cluster=Cluster(nj=1)):
    train_mono(corpus / "train", corpus / "lang", folder, num_iters=3, num_gauss=100, cluster=cluster)


def in_child(work, *arguments):
    """The exit code of a fork, which has the kernels already loaded."""
    child = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    child.start()
    child.join()
    return child.exitcode


def train_until(corpus, folder, moment):
    """Die just before that file operation. With fewer, return their number."""
    count = 0

    def watch(frame, event, function):
        nonlocal count
        if event == "c_call" and function.__name__ in FILE_OPERATIONS:
            count += 1
            if count == moment:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)
    try:
        train(corpus, folder)
    finally:
        sys.setprofile(None)
    return count


def assert_clean(corpus, folder):
    assert (folder / "final.mdl").read_bytes() == (corpus / "clean/final.mdl").read_bytes()


def test_a_run_killed_at_twenty_moments_resumes_to_the_same_model(corpus, tmp_path):
    operations = train_until(corpus, tmp_path / "counted", None)
    for moment in np.random.default_rng(0).choice(np.arange(1, operations), 20, replace=False):
        folder = tmp_path / str(moment)
        assert in_child(train_until, corpus, folder, moment) == -signal.SIGKILL
        if (folder / "final.mdl").exists():
            assert_clean(corpus, folder)
        train(corpus, folder)
        assert_clean(corpus, folder)


@pytest.mark.parametrize("limit", [100, 3_000, 100_000])
def test_a_run_that_cannot_write_fails_cleanly_and_resumes(corpus, tmp_path, limit):
    def train_with_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        with pytest.raises((DtkError, OSError), match="File too large"):
            train(corpus, tmp_path)

    assert in_child(train_with_small_files) == 0
    assert not (tmp_path / "final.mdl").exists()
    train(corpus, tmp_path)
    assert_clean(corpus, tmp_path)


def test_slurm_gives_the_local_model_although_a_task_is_killed(corpus, tmp_path, needs_slurm, monkeypatch):
    # Each task's shell reads BASH_ENV as it starts.
    (tmp_path / "once.sh").write_text(
        f'[[ $SLURM_ARRAY_TASK_ID == 2 ]] && mkdir "{tmp_path}/killed" && kill -9 $$'
    )
    monkeypatch.setenv("BASH_ENV", str(tmp_path / "once.sh"))
    train(corpus, tmp_path / "exp", Cluster("slurm", 2))
    assert len(list(tmp_path.glob("exp/log/*.failed-1.log"))) == 1
    assert not (tmp_path / "exp/work").exists()
    frames = np.random.default_rng(0).normal(size=(1, 39)).astype(np.float32)
    ours, local = (
        read_model(folder / "final.mdl").score(frames) for folder in (tmp_path / "exp", corpus / "clean")
    )
    np.testing.assert_allclose(ours.rows, local.rows, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("home", ["writable", "read-only"])
def test_jobs_start_together_on_a_cold_cache_from_a_read_only_install(tmp_path, home):
    package = shutil.copytree(
        Path(dtk.__file__).parent, tmp_path / "dtk", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in a folder's place stops root too, as permissions would not.
    for folder in [package, *package.rglob("*/")]:
        (folder / "__pycache__").touch()
    (tmp_path / "read-only").touch()
    (package / "probe.py").write_text(
        "from dtk.core.jit import kernel\n@kernel\ndef twice(x): return 2 * x\n"
    )
    command = [sys.executable, "-c", "from dtk.probe import twice; assert twice(2) == 4"]
    jobs = [subprocess.Popen(command, cwd=tmp_path, env={"HOME": str(tmp_path / home)}) for _ in range(3)]
    assert [job.wait() for job in jobs] == [0, 0, 0]
    assert any(tmp_path.rglob("*.nbi")) == (home == "writable")


def test_a_folder_that_is_half_replaced_does_not_look_finished(corpus, tmp_path, monkeypatch):
    def full_disk(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    train(corpus, tmp_path)
    monkeypatch.setattr("dtk.steps.system.record_features", full_disk)
    with pytest.raises(OSError, match="No space"):
        train(corpus, tmp_path)
    assert not (tmp_path / "final.mdl").exists()


def test_another_kind_of_system_is_refused_before_any_of_it_is_replaced(corpus, tmp_path):
    for name in ("final.mat", "final.alimdl"):
        (tmp_path / name).write_text("adapted")
    system = replace(System.read(corpus / "clean"), transform=corpus / "lexicon.txt")
    with Experiment(tmp_path) as run, pytest.raises(DtkError, match="another kind of system"):
        system.save(run, corpus / "train", "")
    assert (tmp_path / "final.mat").read_text() == "adapted"
