from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import click
import pytest

from dtk.cli.command import FunctionCommand
from dtk.core.errors import DtkError
from dtk.core.options import command_line
from dtk.core.shard import Shard


@dataclass(frozen=True)
class Search:
    beam: Annotated[float, "Beam."] = 13.0
    shard: Annotated[Shard, "Part."] = Shard()


def run(*words):
    calls = []

    def example(
        table: str,
        folder: Path,
        *,
        use_energy: Annotated[bool, "Energy."] = False,
        style: Annotated[Literal["a", "b"], "Style."] = "a",
        note: Annotated[str | None, "Note."] = None,
        search: Search = Search(),
    ) -> None:
        """An example."""
        calls.append({"arguments": (table, folder), "energy": use_energy, "note": note, "search": search})

    if not words:
        return example
    FunctionCommand("example", example).main(list(words), standalone_mode=False)
    return calls[0]


def test_arguments_and_defaults():
    assert run("-", "out") == {
        "arguments": ("-", Path("out")),
        "energy": False,
        "note": None,
        "search": Search(),
    }


@pytest.mark.parametrize(
    ("word", "value"),
    [
        ("--use-energy", True),
        ("--use_energy=T", True),
        ("--use-energy=true", True),
        ("--use-energy=false", False),
    ],
)
def test_booleans_are_spelt_as_in_kaldi(word, value):
    assert run(word, "a", "b")["energy"] is value


@pytest.mark.parametrize(
    "word", ["--beam=nan", "--beam=1,5", "--shard=0/2", "--shard=3/2", "--style=c", "--x=1"]
)
def test_bad_options_are_named(word):
    with pytest.raises(click.UsageError) as error:
        run(word, "a", "b")
    assert word.partition("=")[0] in error.value.format_message()


def test_a_call_survives_the_command_line():
    search = Search(-1.5, Shard(2, 3))
    words = command_line(run(), "--odd", "$(x) y", use_energy=True, note="a=b # c", search=search)[1:]
    expected = {"arguments": ("--odd", Path("$(x) y")), "energy": True, "note": "a=b # c", "search": search}
    assert run(*words) == expected


def test_option_files_as_people_type_them(tmp_path):
    path = tmp_path / "my.conf"
    lines = ["\ufeff# settings", "", "--beam = 7 # narrow", "\t--use_energy", "--shard 1/2", '--note="a b"']
    path.write_bytes("\r\n".join(lines).encode())
    result = run(f"--config={path}", "a", "b")
    assert (result["search"], result["energy"], result["note"]) == (Search(7, Shard(1, 2)), True, "a b")
    assert run("--beam=9", "--config", str(path), "a", "b")["search"].beam == 9


@pytest.mark.parametrize("line", ["--bean=7", "--beam=wide", "beam=7", "--beam"])
def test_a_bad_line_of_an_option_file_is_named(tmp_path, line):
    (tmp_path / "my.conf").write_text(f"--use-energy\n{line}\n")
    with pytest.raises(DtkError, match=r"my\.conf:2: .*bea"):
        run(f"--config={tmp_path}/my.conf", "a", "b")
