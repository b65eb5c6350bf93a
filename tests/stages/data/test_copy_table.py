import subprocess
import sys

import pytest

TABLE = "a 1 2 \nb 3 4 \nc 5 6 \nd 7 8 \n"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_standard_streams_shards_and_speakers(dtk, tmp_path):
    (tmp_path / "utt2spk").write_text("a s\nb s\nc t\nd t\n")
    words = "copy-table", "--kind=ints", "ark:-", "ark,t:-"
    assert dtk(*words, input=TABLE).stdout == TABLE
    assert dtk(*words, "--shard=2/2", input=TABLE).stdout == "b 3 4 \nd 7 8 \n"
    assert dtk(*words, "--shard=2/2", "--utt2spk=ark:utt2spk", input=TABLE).stdout == "c 5 6 \nd 7 8 \n"


def test_the_wrong_kind_is_one_line_and_no_output(dtk, tmp_path):
    error = dtk("copy-table", "ark:-", "ark:out", input=TABLE, fails=True).stderr
    assert error == "dtk copy-table: error: standard input: entry a: expected a matrix, found '1'\n"
    assert not list(tmp_path.iterdir())


def test_a_closed_output_is_one_line():
    line = [sys.executable, "-m", "dtk", "copy-table", "--kind=ints", "ark:-", "ark:-"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(line, text=True, **pipes) as process:
        process.stdout.close()
        error = process.communicate(TABLE)[1]
    assert process.returncode == 1
    assert error.splitlines()[-1] == "dtk copy-table: error: standard output: Broken pipe"
