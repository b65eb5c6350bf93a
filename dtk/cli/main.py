"""The `dtk` program."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from difflib import get_close_matches
from typing import NoReturn

import click

from dtk.cli import catalogue
from dtk.cli.command import FunctionCommand
from dtk.core.errors import DtkError


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(catalogue.command_files())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        files = catalogue.command_files()
        if cmd_name not in files:
            similar = " or ".join(get_close_matches(cmd_name, files))
            raise click.UsageError(f"no command {cmd_name!r}" + (f"; try {similar}" if similar else ""), ctx)
        return FunctionCommand(cmd_name, catalogue.load_function(files[cmd_name]))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for group in catalogue.GROUPS:
            files = catalogue.command_files(group)
            with formatter.section(catalogue.group_title(group)):
                formatter.write_dl([(name, catalogue.summary(path)) for name, path in files.items()])


@click.group(
    "dtk", cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="dtk")
def program() -> None:
    """The discriminative training toolkit. `dtk COMMAND --help` gives a command's options and an example."""


def main() -> None:
    # Stages choose their own threads; BLAS reads this when numpy is first imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Once glibc has freed a block this large, it keeps freed memory, and arrays stop costing page faults.
    bytes(30 << 20)
    # Importing numba makes many objects and no garbage; collecting is a fifth of its time, again at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Unwinding removes half-written outputs and cancels cluster jobs.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # Results are UTF-8 in every locale, like the files.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    name = " ".join(["dtk", *(word for word in sys.argv[1:2] if word in catalogue.command_files())])
    logging.basicConfig(format=f"{name}: %(message)s")
    logging.getLogger("dtk").setLevel(logging.INFO)

    def fail(message: object, status: int = 1) -> NoReturn:
        print(f"{name}: error:", *str(message).splitlines(), file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:  # A dead pipe or a full disk, which Python would report again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(status)

    try:
        sys.exit(program.main(prog_name="dtk", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        fail(f"{error.format_message()} (see {name} --help)", 2)
    except click.Abort:
        fail("interrupted", 130)
    except DtkError as error:
        fail(error)
    except MemoryError:
        fail("out of memory")
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else error)
