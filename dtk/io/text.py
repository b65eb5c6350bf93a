"""Text files that people write: UTF-8, with any line ending, perhaps a byte order mark, perhaps gzipped."""

import io
import re
import unicodedata
from collections.abc import Iterator, Mapping

from dtk.core.errors import DtkError
from dtk.io.files import Name, open_input, shown, write_text

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_ARK_PREFIX = re.compile(r"^ark(,[a-z]+)*:")
_OPTION = re.compile(r"""(?P<flag>--[\w-]+)((\s*=\s*|\s+)(?P<quote>["']?)(?P<value>.*)(?P=quote))?""")
_BEFORE_COMMENT = re.compile(r"""([^#"']*[=\s](["']).*?\2)?[^#]*""")
_EDGES = "\ufeff\x1a"  # Byte order marks, which `cat` leaves inside a file, and DOS's end-of-file mark.


def normalised(text: str) -> str:
    """One spelling for each accented letter."""
    return unicodedata.normalize("NFC", text)


def numbered_lines(name: Name, *, verbatim: bool = False) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number. Unless `verbatim`, it is `normalised`."""
    with open_input(name) as file:
        lines = io.TextIOWrapper(file, "utf-8", "surrogateescape")
        try:
            for number, line in enumerate(lines, 1):
                if _NOT_TEXT.search(line):
                    raise DtkError(f"{shown(name)}:{number}: not UTF-8 text; save the file as UTF-8")
                if line := line.strip().strip(_EDGES).strip():
                    yield number, line if verbatim else normalised(line)
        finally:
            lines.detach()


def keyed_lines(name: Name, *, verbatim: bool = False) -> Iterator[tuple[int, str, str]]:
    """Each line's number, first word and remainder. A repeated key is an error.

    The name may start with `ark:`, as Kaldi's options do.
    """
    name = _ARK_PREFIX.sub("", name) if isinstance(name, str) else name
    first_lines: dict[str, int] = {}
    for number, line in numbered_lines(name, verbatim=verbatim):
        key, *rest = line.split(maxsplit=1)
        key = normalised(key)
        if first_lines.setdefault(key, number) != number:
            raise DtkError(f"{shown(name)}:{number}: duplicate key {key} (first on line {first_lines[key]})")
        yield number, key, "".join(rest)


def read_keyed(name: Name, *, words: int | None = None) -> dict[str, str]:
    """A file such as text or utt2spk, in its own order. `words` is how many each key must have."""
    table = {}
    for number, key, rest in keyed_lines(name):
        fields = rest.split()
        if words not in (None, len(fields)):
            raise DtkError(
                f"{shown(name)}:{number}: expected {words} field(s) after the key {key}, found {len(fields)};"
                " separate fields with spaces or tabs"
            )
        table[key] = " ".join(fields)
    return table


def read_script(name: Name) -> dict[str, str]:
    """A script file such as wav.scp: each key's extended filename, exactly as typed."""
    table = {}
    for number, key, location in keyed_lines(name, verbatim=True):
        if not location:
            raise DtkError(
                f"{shown(name)}:{number}: expected a key, a space and a file name, found only {key}"
            )
        table[key] = location
    return table


def option_lines(name: Name) -> Iterator[tuple[int, str, str | None]]:
    """Each option's line number, flag and value, if it has one. `#` starts a comment, unless quoted."""
    for number, line in numbered_lines(name):
        if not (line := next(_BEFORE_COMMENT.finditer(line))[0].strip()):
            continue
        if not (match := _OPTION.fullmatch(line)):
            raise DtkError(f"{shown(name)}:{number}: expected --name=value, not {line!r}")
        yield number, match["flag"].replace("_", "-"), match["value"]


def check_key(key: str, name: Name) -> None:
    """Refuse to write a key that could not be read back."""
    if key.split() != [key] or "\0" in key:
        raise DtkError(f"{name}: {key!r} cannot be a key, as it is empty or holds white space")


def write_keyed(name: Name, table: Mapping[str, object]) -> None:
    """Write a line for each key, in the table's order."""
    lines = []
    for key, value in table.items():
        check_key(key, name)
        line = f"{key} {value}".rstrip()
        if "\n" in line or "\r" in line:
            raise DtkError(f"{name}: the value of {key} holds a line break")
        lines.append(line + "\n")
    write_text(name, "".join(lines))
