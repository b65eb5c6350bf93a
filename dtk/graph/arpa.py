"""Reads and writes n-gram models in the ARPA format."""

import logging
import math
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from dtk.core.errors import DtkError
from dtk.graph.ngram import END, Ngram, NgramModel
from dtk.io.files import write_text
from dtk.io.text import numbered_lines

log = logging.getLogger(__name__)
_ROUNDING = 1e-3  # Some tools write a certain event's log probability as just above 0.


def read_arpa(path: Path | str) -> NgramModel:
    lines = numbered_lines(path)
    if not any(line == "\\data\\" for _, line in lines):
        raise DtkError(f"{path}: no \\data\\ line, so it is not an ARPA language model")
    model, declared = _read_sections(path, lines)
    found = Counter(map(len, model.log_probs))
    for order, count in declared.items():
        if found[order] != count:
            log.warning(
                "%s: the header promises %d %d-grams, but there are %d", path, count, order, found[order]
            )
    if (END,) not in model.log_probs:
        raise DtkError(f"{path}: {END} is not among the 1-grams, so no sentence could end")
    _add_missing_histories(model)
    return model


def _read_sections(path: Path | str, lines: Iterator[tuple[int, str]]) -> tuple[NgramModel, dict[int, int]]:
    log_probs: dict[Ngram, float] = {}
    backoffs: dict[Ngram, float] = {}
    declared: dict[int, int] = {}
    order = 0
    for number, line in lines:
        try:
            if line == "\\end\\":
                return NgramModel(max(declared, default=1), log_probs, backoffs), declared
            if line[0] == "\\":
                heading = re.fullmatch(r"\\(\d+)-grams:", line)
                if not heading or (order := int(heading[1])) not in declared:
                    raise ValueError(f"{line} is not a section that the header declares")
            elif not order:
                if not (count := re.fullmatch(r"ngram\s+([1-9]\d?)\s*=\s*(\d+)", line)):
                    raise ValueError(f"expected 'ngram N=COUNT' or '\\1-grams:', not {line[:40]!r}")
                declared[int(count[1])] = int(count[2])
            else:
                fields = line.split()
                if not order < len(fields) <= order + 2:
                    raise ValueError(f"expected a log probability, {order} word(s) and an optional back-off")
                ngram = tuple(map(sys.intern, fields[1 : order + 1]))
                if ngram in log_probs:
                    raise ValueError(f"{' '.join(ngram)!r} is listed twice")
                log_probs[ngram] = _logarithm(fields[0], "log probability", _ROUNDING)
                if len(fields) == order + 2:
                    backoffs[ngram] = _logarithm(fields[-1], "back-off weight", 100)
        except ValueError as error:
            raise DtkError(f"{path}:{number}: {error}") from None
    raise DtkError(f"{path}: no \\end\\ line, so the file is cut short")


def _logarithm(text: str, kind: str, limit: float) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not value <= limit:
        raise ValueError(f"{text!r} is not a {kind}")
    return value


def _add_missing_histories(model: NgramModel) -> None:
    """Some pruners drop an n-gram that a longer one extends. Backing off gives its probability."""
    for ngram in list(model.log_probs):
        while len(ngram := ngram[:-1]) > 1 and ngram not in model.log_probs:
            model.log_probs[ngram] = model.log_prob(ngram)


def write_arpa(path: Path | str, model: NgramModel) -> None:
    sections: list[list[str]] = [[] for _ in range(model.order)]
    for ngram in sorted(model.log_probs):
        backoff = f"\t{model.backoffs[ngram]:.7f}" if ngram in model.backoffs else ""
        sections[len(ngram) - 1].append(f"{model.log_probs[ngram]:.7f}\t{' '.join(ngram)}{backoff}\n")
    header = "".join(f"ngram {order}={len(lines)}\n" for order, lines in enumerate(sections, 1))
    body = "".join(f"\n\\{order}-grams:\n{''.join(lines)}" for order, lines in enumerate(sections, 1))
    write_text(path, f"\\data\\\n{header}{body}\n\\end\\\n")
