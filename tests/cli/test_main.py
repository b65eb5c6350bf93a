import inspect
import signal
import subprocess
import sys
import time

import click
import pytest

from dtk.cli import catalogue
from dtk.cli.command import FunctionCommand


def test_an_unknown_command_is_named_with_a_suggestion(dtk):
    assert "no command 'copy-tabel'; try copy-table" in dtk("copy-tabel", fails=True).stderr


def test_help_lists_every_command_without_importing_any():
    result = subprocess.run(
        [sys.executable, "-Ximporttime", "-m", "dtk", "-h"], capture_output=True, text=True
    )
    assert all(f"  {name} " in result.stdout for name in catalogue.command_files())
    assert "numpy" not in result.stderr


def test_loading_the_commands_imports_no_slow_library():
    code = (
        "import sys; from dtk.cli.catalogue import *; [load_function(p) for p in command_files().values()];"
        "print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"scipy", "kaldiio", "kaldifst", "soundfile", "sklearn", "matplotlib"} & set(modules.split())


@pytest.mark.parametrize("name", catalogue.command_files())
def test_every_command_has_help_with_an_example(name):
    function = catalogue.load_function(catalogue.command_files()[name])
    command = FunctionCommand(name, function)
    assert f"dtk {name}" in inspect.getdoc(function)
    assert "--config" in command.get_help(click.Context(command))
    flags = [flag for parameter in command.params for flag in parameter.opts]
    assert len(flags) == len(set(flags))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_removes_the_unfinished_output(tmp_path, number):
    line = [sys.executable, "-m", "dtk", "copy-table", "ark:-", "ark:out"]

    def as_on_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(line, cwd=tmp_path, preexec_fn=as_on_a_terminal, **pipes) as process:
        while process.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.02)
        time.sleep(0.2)
        process.send_signal(number)
        assert process.wait() == 128 + number
        assert b"Traceback" not in process.stderr.read()
    assert not list(tmp_path.iterdir())


def test_an_integer_that_kernels_cannot_hold_is_refused(dtk):
    result = dtk("decode", "--max-active=99999999999999999999", "a", "b", "ark:c", "ark:d", fails=True)
    assert "--max-active" in result.stderr
