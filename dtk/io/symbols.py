"""Symbol tables, such as words.txt and phones.txt."""

from collections.abc import Iterable, Iterator, Mapping

from dtk.core.errors import DtkError
from dtk.io.files import Name, shown
from dtk.io.text import keyed_lines, write_keyed

_MAX_ID = 2**31 - 1


class Symbols(Mapping[str, int]):
    """Maps symbols to ids like a dict; `name` and `decode` go the other way."""

    def __init__(self, symbols: Mapping[str, int] | Iterable[str], source: str = "the symbol table") -> None:
        """From each symbol's id, or from symbols to be numbered from 0."""
        if not isinstance(symbols, Mapping):
            symbols = {symbol: number for number, symbol in enumerate(dict.fromkeys(symbols))}
        self.ids = dict(symbols)
        self.names = {number: symbol for symbol, number in self.ids.items()}
        self.source = source

    @classmethod
    def read(cls, name: Name) -> "Symbols":
        names: dict[int, str] = {}
        for line, symbol, text in keyed_lines(name):
            if not (text.isdecimal() and len(text) <= 10 and int(text) <= _MAX_ID):
                raise DtkError(f"{shown(name)}:{line}: expected a symbol and its id, found {symbol} {text}")
            if names.setdefault(int(text), symbol) != symbol:
                raise DtkError(f"{shown(name)}:{line}: {symbol} has the same id as {names[int(text)]}")
        return cls({symbol: number for number, symbol in names.items()}, shown(name))

    def write(self, name: Name) -> None:
        write_keyed(name, self.ids)

    def __getitem__(self, symbol: str) -> int:
        return self.ids[symbol]

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __len__(self) -> int:
        return len(self.ids)

    def id(self, symbol: str) -> int:
        if symbol not in self.ids:
            raise DtkError(f"{symbol} is not in {self.source}")
        return self.ids[symbol]

    def name(self, number: int) -> str:
        if number not in self.names:
            raise DtkError(f"id {number} is not in {self.source}")
        return self.names[number]

    def decode(self, numbers: Iterable[int]) -> list[str]:
        return [self.name(int(number)) for number in numbers]
