"""Opens Kaldi's extended filenames: `-`, `command |`, `| command`, `file:offset` and gzip files.

Only a `str` is read in that way. A `Path` is always a plain file, so it can never run a command.
"""

import gzip
import json
import re
import shlex
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, cast

from dtk.core.errors import DtkError
from dtk.io.atomic import replacing
from dtk.io.specifiers import is_specifier

Name = str | Path
_OFFSET = re.compile(r"(.+):([0-9]{1,18})")
_DESCRIPTOR = re.compile(r"/dev/(stdin|stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_LEVEL = 3  # A third of the default level's time, for files about a fifth larger.
_path = lru_cache(64)(Path)  # A script names the same few archives many times.


def split_offset(name: Name) -> tuple[Name, int | None]:
    match = _OFFSET.fullmatch(name) if isinstance(name, str) else None
    return (_path(match[1]), int(match[2])) if match else (name, None)


def file_behind(name: Name) -> Path | None:
    """The file that a name refers to, or None for a pipe or a standard stream."""
    if isinstance(name, str) and (name in ("", "-") or _input_command(name) or _output_command(name)):
        return None
    return Path(split_offset(name)[0])


def extended_name(path: Path) -> str:
    """How a script file must spell this path, so that none of it is taken for a command, offset or range."""
    name = str(path)
    if "\n" in name or "\r" in name:
        raise DtkError(f"{name!r}: a table cannot name a file with a line break in its path")
    if file_behind(name) == path and name == name.strip() and not name.endswith("]"):
        return name
    return f"cat < {shlex.quote(name)} |"


def shown(name: Name) -> str:
    """An input's name in messages."""
    return "standard input" if name in ("", "-") else str(name)


def is_random_access(file: BinaryIO) -> bool:
    return not isinstance(file, gzip.GzipFile) and file.seekable()


@contextmanager
def open_input(name: Name) -> Iterator[BinaryIO]:
    """Open for reading. A command that fails is an error when the block ends."""
    with _naming_errors(shown(name)), ExitStack() as stack:
        source, offset = split_offset(name)
        file: Any
        if name in ("", "-"):
            file = sys.stdin.buffer
        elif command := _input_command(name):
            file = stack.enter_context(_command_output(command))
        else:
            file = stack.enter_context(open(source, "rb"))
        if file.peek(2)[:2] == _GZIP_MAGIC:
            file = stack.enter_context(gzip.GzipFile(fileobj=file))
        if offset:
            file.seek(offset)
        yield file


@contextmanager
def open_output(name: Name) -> Iterator[BinaryIO]:
    """Open for writing. A file appears only if the block ends without an error."""
    to_stdout = name in ("", "-")
    with _naming_errors("standard output" if to_stdout else str(name)), ExitStack() as stack:
        file: Any
        if to_stdout:
            sys.stdout.flush()
            file = sys.stdout.buffer
            stack.callback(file.flush)
        elif command := _output_command(name):
            file = stack.enter_context(_command_input(command))
        elif _input_command(name):
            raise DtkError(f"{name}: an output pipe starts with |, as in '| gzip -c > out.gz'")
        elif is_specifier(name):
            raise DtkError(f"{name}: this output is one file, not a table, so name it without ark: or scp:")
        elif split_offset(name)[1] is not None:
            raise DtkError(f"{name}: an output's name cannot end in a colon and digits, which mean an offset")
        elif is_special(Path(name)):
            file = stack.enter_context(open(name, "ab"))
        else:
            file = stack.enter_context(replacing(Path(name)))
        if str(name).endswith(".gz") and not _output_command(name):
            file = stack.enter_context(gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0))
        yield file


def is_special(path: Path) -> bool:
    """Whether this is a device, a named pipe or an open descriptor, which renaming must not replace."""
    return bool(_DESCRIPTOR.fullmatch(str(path))) or (path.exists() and not path.is_file())


def write_text(name: Name, text: str) -> None:
    with open_output(name) as file:
        file.write(text.encode(errors="surrogateescape"))


def write_json(name: Name, value: Any) -> None:
    write_text(name, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(name: Name) -> Any:
    with open_input(name) as file:
        try:
            return json.load(file)
        except (ValueError, RecursionError) as error:
            raise DtkError(f"{shown(name)}: not valid JSON: {error}") from None


def _input_command(name: Name) -> str:
    return name.rstrip()[:-1].strip() if isinstance(name, str) and name.rstrip().endswith("|") else ""


def _output_command(name: Name) -> str:
    return name.lstrip()[1:].strip() if isinstance(name, str) and name.lstrip().startswith("|") else ""


@contextmanager
def _naming_errors(name: str) -> Iterator[None]:
    if "\0" in name:
        raise DtkError(f"{name!r} is not a file name")
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise DtkError(f"{name}: damaged gzip data: {error}") from None
    except OSError as error:
        raise DtkError(f"{error.filename or name}: {error.strerror or error}") from None


@contextmanager
def _command_output(command: str) -> Iterator[BinaryIO]:
    process = subprocess.Popen(command, shell=True, stdout=subprocess.PIPE)
    pipe = cast(BinaryIO, process.stdout)
    try:
        yield pipe
        while pipe.read(1 << 16):  # Let the command finish, so that its status means something.
            pass
        _check_status(command, process.wait())
    except (DtkError, EOFError):
        # If the command has died, that explains whatever is wrong with its output.
        with suppress(subprocess.TimeoutExpired):
            _check_status(command, process.wait(0.2))
        raise
    finally:
        process.kill()
        pipe.close()
        process.wait()


@contextmanager
def _command_input(command: str) -> Iterator[BinaryIO]:
    process = subprocess.Popen(command, shell=True, stdin=subprocess.PIPE)
    pipe = cast(BinaryIO, process.stdin)
    try:
        yield pipe
        pipe.close()
        _check_status(command, process.wait())
    except BrokenPipeError:
        _check_status(command, process.wait())
        raise
    finally:
        process.kill()
        with suppress(BrokenPipeError):
            pipe.close()
        process.wait()


def _check_status(command: str, status: int) -> None:
    if status:
        how = f"was killed by signal {-status}" if status < 0 else f"failed with exit status {status}"
        raise DtkError(f"the command `{command}` {how}")
