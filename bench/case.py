"""What is timed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    """Shell lines that run in a corpus's folder of inputs, and write under `$out`.

    The check prints one line. It finds the two outputs in `$ours` and `$peer`.
    """

    name: str
    ours: str
    peer: str = ""
    check: str = ""
    versus: str = "Kaldi"  # what the peer is
    cores: int = 1  # the ratio is of CPU time on one core, and of wall time on more
    rounds: int = 1  # of both lines in turn; the round with the median ratio counts


def on_two_threads(line: str, remark: str = "") -> Case:
    name, same = f"{line.split()[1]}, two threads{remark}", "diff -r $ours $peer >&2 && echo same bytes"
    return Case(name, f"{line} --num-threads=2", line, same, "one thread", 2, rounds=5)
