import gzip
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from dtk.core.errors import DtkError
from dtk.io.files import extended_name, open_input, open_output, read_json, write_json, write_text


def read(name):
    with open_input(name) as file:
        return file.read()


def python(code, **keywords):
    line = [sys.executable, "-c", f"from dtk.io.files import *\n{code}"]
    return subprocess.run(line, text=True, stderr=subprocess.PIPE, **keywords)


def test_offsets_pipes_and_gzip(tmp_path):
    write_text(f"| cat > '{tmp_path}/a b'", "abcdef")
    write_text(tmp_path / "a.gz", "abcdef")
    assert read(f"{tmp_path}/a b:2") == b"cdef"
    assert read(f"cat '{tmp_path}/a b' |") == read(tmp_path / "a.gz") == b"abcdef"
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()) == b"abcdef"


def test_a_cut_gzip_file_is_named(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"abcdef" * 100)[:-6])
    with pytest.raises(DtkError, match=r"a\.gz: damaged gzip"):
        read(tmp_path / "a.gz")


def test_failed_commands_are_named():
    with pytest.raises(DtkError, match="`echo a; exit 3` failed with exit status 3"):
        read("echo a; exit 3 |")
    with pytest.raises(DtkError, match="`exit 4` failed with exit status 4"):
        write_text("| exit 4", "a" * 1_000_000)


@pytest.mark.parametrize("name", ["touch ran |", "$(touch ran) |", "it's:12", "a[1:2]", "-", " a", "a b"])
def test_a_file_name_is_never_a_command(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_text(Path(name), "content")
    assert read(Path(name)) == read(extended_name(Path(name))) == b"content"
    assert os.listdir() == [name]


def test_an_error_keeps_the_old_file(tmp_path):
    write_text(tmp_path / "out", "old")
    with pytest.raises(KeyError), open_output(tmp_path / "out") as file:
        file.write(b"new")
        raise KeyError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_killed_runs_leave_one_draft_and_a_rerun_leaves_none(tmp_path):
    code = "import os\nwith open_output('out') as f: f.write(bytes(10**6)); os.kill(os.getpid(), 9)"
    for _ in range(2):
        assert python(code, cwd=tmp_path).returncode == -signal.SIGKILL
    assert os.listdir(tmp_path) == [".out.0.dtk-draft"]
    write_text(tmp_path / "out", "whole")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "whole"}


def test_a_disk_that_fills_leaves_nothing(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    result = python("write_text('out', 'a' * 60_000)", cwd=tmp_path, preexec_fn=limit)
    assert "DtkError: out: File too large" in result.stderr
    assert os.listdir(tmp_path) == []


def test_two_writers_at_once_do_not_mix(tmp_path):
    with open_output(tmp_path / "out") as first:
        first.write(b"first")
        write_text(tmp_path / "out", "second, longer")
        assert read(tmp_path / "out") == b"second, longer"
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "first"}


def test_links_and_named_pipes_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write_text(tmp_path / "link", "a")
    assert (tmp_path / "link").is_symlink() and read(tmp_path / "target") == b"a"
    os.mkfifo(tmp_path / "fifo")
    reader = os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    write_text(tmp_path / "fifo", "b")
    assert os.read(reader, 9) == b"b" and (tmp_path / "fifo").is_fifo()
    os.close(reader)


def test_dev_stdout_appends_to_a_redirected_log(tmp_path):
    (tmp_path / "log").write_text("a")
    with open(tmp_path / "log", "a") as log:
        python(
            "write_text('/dev/stdout', 'b'); write_text('/dev/null', 'x'); write_text('-', 'c')", stdout=log
        )
    assert (tmp_path / "log").read_text() == "abc"


@pytest.mark.parametrize("name", ["no/such/folder", "out:12", "cat |", "."])
def test_bad_output_names(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DtkError) as error:
        write_text(name, "a")
    assert str(error.value).startswith(name + ": ")
    assert os.listdir() == []


def test_json(tmp_path):
    write_json(tmp_path / "a", {"é": [1]})
    assert read_json(tmp_path / "a") == {"é": [1]}
    with pytest.raises(DtkError, match="not valid JSON"):
        read_json(f"{tmp_path}/a:1")
