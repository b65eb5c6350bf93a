"""One job's share of a table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shard:
    """Part `index` of `count`, from 1, as in Kaldi's JOB=1:N."""

    index: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        index, _, count = text.partition("/")
        if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
            raise ValueError(f"{text!r} is not I/N with I from 1 to N")
        return cls(int(index), int(count))

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"
