import errno
import fcntl
import logging
import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.io.codecs import MATRIX
from dtk.io.files import write_text
from dtk.io.tables import read_table, write_table
from dtk.io.text import numbered_lines
from dtk.stages.utterances import Job
from dtk.steps import fingerprint
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment

calls = []


def repeat(source: Path, output: Path, *, times: Annotated[int, ""] = 1):
    calls.append(output.name)
    write_text(output, source.read_text() * times)


def list_folder(source: Path, output: Path):
    calls.append(output.name)
    output.mkdir(exist_ok=True)
    write_text(output / "names", " ".join(sorted(os.listdir(source))))


def double(rspecifier: str, wspecifier: str, *, job: Job = Job()):
    calls.append(job)
    write_table(wspecifier, MATRIX, ((key, 2 * value) for key, value in read_table(rspecifier, MATRIX)))


@pytest.fixture
def source(tmp_path):
    calls.clear()
    (tmp_path / "source").write_text("a")
    return tmp_path / "source"


def chain(source, times=1, tidy=False):
    """Runs two dependent tasks, and returns the names of those that had to be done."""
    calls.clear()
    with Experiment(source.parent / "exp") as run:
        first = run.file("work/first", repeat, source)
        run.file("second", repeat, first, times=times)
        if tidy:
            run.tidy()
    return list(calls)


def test_only_what_an_edit_touches_is_redone(source):
    assert chain(source) == ["first", "second"]
    assert chain(source) == []
    assert chain(source, times=2) == ["second"]
    source.write_text("a")
    assert chain(source, times=2) == []
    source.write_text("bc")
    assert chain(source, times=2) == ["first", "second"]
    assert (source.parent / "exp/second").read_text() == "bcbc"


def test_a_lost_or_altered_output_is_redone(source):
    chain(source)
    (source.parent / "exp/work/first").unlink()
    assert chain(source) == ["first"]
    (source.parent / "exp/second").write_text("edited")
    assert chain(source) == ["second"]


def test_a_large_input_is_known_by_its_date(source, monkeypatch):
    monkeypatch.setattr(fingerprint, "_MAX_HASHED_BYTES", 0)
    chain(source)
    assert chain(source) == []
    os.utime(source, (1, 1))
    assert chain(source) == ["first", "second"]


def test_a_journal_cut_at_any_byte_gives_the_same_result(source):
    chain(source, times=2)
    journal = source.parent / "exp/.journal"
    whole = journal.read_bytes()
    for length in range(0, len(whole), 7):
        journal.write_bytes(whole[:length])
        chain(source, times=2)
        assert (source.parent / "exp/second").read_text() == "aa"
        assert chain(source, times=2) == []


@pytest.mark.parametrize("form", ["scp:{}.scp", "scp,p:{}.scp", "ark:{}.ark", "ark:cat '{}.ark' |"])
def test_the_files_behind_a_specifier_count(source, form):
    stem = source.parent / "my feats"
    for value, expected_calls in ((1, 1), (1, 1), (3, 2)):
        write_table(f"ark,scp:{stem}.ark,{stem}.scp", MATRIX, [("a", np.full((1, 1), value, np.float32))])
        with Experiment(source.parent / "an exp, $(x)") as run:
            table = run.table("doubled", double, form.format(stem))
        assert dict(read_table(table, MATRIX))["a"] == 2 * value
        assert len(calls) == expected_calls


def test_an_input_folder_counts_without_its_logs_and_scratch(source):
    def listing():
        calls.clear()
        with Experiment(source.parent / "other") as run:
            run.file("listing", list_folder, source.parent / "exp")
        return list(calls)

    chain(source)
    assert listing() == ["listing"]
    chain(source, tidy=True)
    assert listing() == []
    chain(source, times=2)
    assert listing() == ["listing"]


def test_threads_are_capped_and_redo_nothing(source):
    write_table(f"ark:{source}", MATRIX, [("a", np.ones((1, 1)))])
    for nj in (1000, 1):
        with Experiment(source.parent / "exp", Cluster(nj=nj)) as run:
            run.table("doubled", double, f"ark:{source}", job=Job(max_skipped=0.1))
    assert calls == [Job(num_threads=Cluster().num_threads, max_skipped=0.1)]
    assert Cluster(nj=1).num_threads == 1


def test_tidy_deletes_only_its_own_scratch(source):
    work = source.parent / "exp/work"
    (work / "folder").mkdir(parents=True)
    for name in ("notes", "first.bak", "folder/mine"):
        (work / name).write_text("mine")
    with Experiment(work.parent) as run:
        run.copy("kept", run.file("work/first", repeat, source))
        run.file("work/folder", list_folder, source.parent)
        run.file("work/deep/folder", list_folder, source.parent)
        run.tidy()
    assert sorted(str(path.relative_to(work)) for path in work.rglob("*")) == [
        *("first.bak", "folder", "folder/mine", "notes")
    ]
    assert (work.parent / "kept").read_text() == "a"


def test_two_runs_cannot_share_a_folder_but_a_dead_one_is_harmless(source):
    script = "import sys; from dtk.steps.experiment import *\nwith Experiment(sys.argv[1]): print(); input()"
    command = [sys.executable, "-u", "-c", script, source.parent / "exp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(DtkError, match=f"another run is using this folder .process {holder.pid} "):
            chain(source)
        holder.kill()
    assert chain(source) == ["first", "second"]


def test_logs_and_times_are_kept_and_a_warning_is_shown_once(source, caplog):
    def noisy(output: Path):
        logging.getLogger("dtk.noisy").info("detail")
        logging.getLogger("dtk.noisy").warning("skipped one")
        output.touch()

    caplog.set_level(logging.INFO)
    with Experiment(source.parent / "exp") as run:
        run.file("work/a", noisy)
        run.file("b", noisy)
    assert caplog.messages == ["skipped one"]
    assert (run.folder / "log/b.log").read_text().endswith("detail\nskipped one\n")
    rows = [line.split("\t") for line in (run.folder / "times.tsv").read_text().splitlines()]
    assert [(row[0], row[-1]) for row in rows] == [("stage", "task"), ("noisy", "work/a"), ("noisy", "b")]


def test_a_folder_that_cannot_be_locked_is_used_with_a_warning(source, monkeypatch, caplog):
    def unsupported(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    assert chain(source) == ["first", "second"] and chain(source) == []
    assert "exp cannot be locked" in caplog.text


def test_an_edit_behind_a_linked_folder_is_noticed(source):
    top, linked = source.parent / "top", source.parent / "linked"
    for folder, target in (top, linked), (linked, top):
        folder.mkdir()
        (folder / "link").symlink_to(target)
    for text, expected_calls in ("a", 1), ("a", 1), ("b", 2):
        (linked / "file").write_text(text)
        with Experiment(source.parent / "exp") as run:
            run.file("listing", list_folder, top)
        assert len(calls) == expected_calls


@pytest.mark.parametrize("name", ["x; touch oops |", "x:3"])
def test_a_path_stays_a_file_for_a_stage_that_takes_pipes(source, name, monkeypatch):
    def first_line(text: str, output: str):
        write_text(output, next(numbered_lines(text))[1])

    monkeypatch.chdir(source.parent)
    with Experiment("exp") as run:
        assert run.file("line", first_line, source.rename(name).absolute()).read_text() == "a"
    assert not Path("oops").exists()


def test_only_an_earlier_runs_own_output_is_withdrawn(source):
    chain(source)
    (mine := source.parent / "exp/mine").touch()
    with Experiment(mine.parent) as run:
        run.withdraw("second")
        run.withdraw("mine")
    assert mine.exists() and not mine.with_name("second").exists()
