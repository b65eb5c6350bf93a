"""Kaldi's names for tables, such as `scp,p:feats.scp` and `ark,scp:feats.ark,feats.scp`."""

import re
from dataclasses import dataclass

from dtk.core.errors import DtkError

# Kaldi's promises about order and its hints about buffering are accepted, but dtk has no need of them.
_OPTIONS = {"ark", "scp", "t", "b", "p", "np", "f", "nf", "s", "ns", "cs", "ncs", "o", "no", "bg"}


@dataclass(frozen=True)
class Specifier:
    archive: str | None
    script: str | None
    binary: bool
    permissive: bool
    flush: bool

    @classmethod
    def parse(cls, text: str) -> "Specifier":
        prefix, colon, name = str(text).partition(":")
        options = [option.strip() for option in prefix.split(",")]
        kinds = [option for option in options if option in ("ark", "scp")]
        if not colon or not kinds:
            kind = "scp" if str(text).endswith(".scp") else "ark"
            raise DtkError(f"'{text}' is not a table specifier; try '{kind}:{text}'")
        if unknown := set(options) - _OPTIONS:
            raise DtkError(f"{text}: '{min(unknown)}' is not an option of table specifiers")
        names = dict(zip(kinds, [name] if len(kinds) == 1 else _two_names(name)))
        if len(names) != len(kinds) or len(set(names.values())) != len(kinds):
            raise DtkError(f"{text}: expected two different names, as in ark,scp:feats.ark,feats.scp")
        return cls(names.get("ark"), names.get("scp"), "t" not in options, "p" in options, "f" in options)

    @classmethod
    def parse_input(cls, text: str) -> "Specifier":
        specifier = cls.parse(text)
        if specifier.archive is not None and specifier.script is not None:
            raise DtkError(f"{text}: a table is read from either ark: or scp:, not both")
        return specifier


def is_specifier(name: object) -> bool:
    """Whether this names a table rather than a file."""
    return isinstance(name, str) and bool(re.match(r"(\w+,)*(ark|scp)(,\w+)*:", name))


def _two_names(names: str) -> list[str]:
    """Split at the comma after `.ark` if there is one, so that folders may have commas in their names."""
    first, extension, second = names.partition(".ark,")
    return [first + ".ark", second] if extension else names.split(",", 1)
