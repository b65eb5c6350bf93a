import gzip

import pytest

from dtk.core.errors import DtkError
from dtk.io.symbols import Symbols
from dtk.io.text import option_lines, read_keyed, read_script, write_keyed

CLEAN = "b voilà tout\nà\n"
FORMS = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "joined boms": CLEAN.replace("\n", "\n\ufeff").encode("utf-8-sig"),
    "tabs": CLEAN.replace(" ", " \t").encode(),
    "no-break spaces": CLEAN.replace(" ", "\xa0").encode(),
    "blank lines": CLEAN.replace("\n", " \n\n ").encode(),
    "no last line end": CLEAN.strip().encode(),
    "nfd": CLEAN.replace("à", "a\u0300").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my text"


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_read_as_the_clean_file(path, form):
    path.write_bytes(FORMS[form])
    assert read_keyed(path) == read_keyed(f"ark:{path}") == {"b": "voilà tout", "à": ""}


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_other_encodings_are_named(path, encoding):
    path.write_bytes(CLEAN.encode(encoding))
    with pytest.raises(DtkError, match="my text:1: not UTF-8"):
        read_keyed(path)


def test_a_duplicate_key_names_both_lines(path):
    path.write_text("a 1\n\nb 2\na 3\n")
    with pytest.raises(DtkError, match=r"my text:4: duplicate key a \(first on line 1\)"):
        read_keyed(path)


def test_the_number_of_fields_is_checked(path):
    path.write_text("a s\nb,s\n")
    with pytest.raises(DtkError, match="my text:2: expected 1 field"):
        read_keyed(path, words=1)


def test_paths_in_scripts_stay_as_typed(path):
    path.write_text("a\u0300 a\u0300  b.wav\r\n")
    assert read_script(path) == {"à": "a\u0300  b.wav"}


@pytest.mark.parametrize("table", [{"a b": "c"}, {"": "c"}, {"a": "b\nc d"}])
def test_what_could_not_be_read_back_is_not_written(path, table):
    with pytest.raises(DtkError):
        write_keyed(path, table)
    assert not path.exists()


def test_symbols(path):
    Symbols(["<eps>", "a", "#0"]).write(path)
    symbols = Symbols.read(path)
    assert dict(symbols) == {"<eps>": 0, "a": 1, "#0": 2}
    assert symbols.decode([2, 1]) == ["#0", "a"]
    with pytest.raises(DtkError, match=r"id 3 is not in .*my text"):
        symbols.name(3)
    with pytest.raises(DtkError, match=r"b is not in .*my text"):
        symbols.id("b")


@pytest.mark.parametrize("line", ["b", "b x", "b -1", "b 0", "a 1", "b 99999999999"])
def test_bad_symbol_lines_are_named(path, line):
    path.write_text(f"a 0\n{line}\n")
    with pytest.raises(DtkError, match="my text:2: "):
        Symbols.read(path)


def test_a_quoted_hash_is_part_of_an_options_value(tmp_path):
    (path := tmp_path / "conf").write_text(
        """--a="take #2" # "b"\n--b=it's # isn't\n--c # "on"\n# --d="x"\n"""
    )
    assert [line[1:] for line in option_lines(path)] == [("--a", "take #2"), ("--b", "it's"), ("--c", None)]
