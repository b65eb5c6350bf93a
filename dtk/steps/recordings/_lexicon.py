"""The options that say how words are pronounced."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError
from dtk.graph.dictionary import Entry, read_dictionary, without_stress


@dataclass(frozen=True)
class Pronouncing:
    lexicon: Annotated[Path | None, "A pronouncing dictionary; the words that it lacks go by spelling."] = (
        None
    )
    strip_stress: Annotated[bool, "Drop its stress digits (AH0) and IPA stress marks."] = False

    def entries(self) -> list[Entry]:
        entries = read_dictionary(Path(self.lexicon)) if self.lexicon else []
        return without_stress(entries) if self.strip_stress else entries

    def check_apart(self, output: Path) -> None:
        if self.lexicon and Path(self.lexicon).resolve() == output.resolve():
            raise DtkError(f"{self.lexicon}: this run would overwrite it; give --lexicon a copy")
