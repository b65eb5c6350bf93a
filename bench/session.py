"""Runs cases on one corpus."""

import hashlib
import json
import shutil
from pathlib import Path

from bench.case import Case
from bench.inputs import Corpus, Inputs
from bench.measure import Failure, Shell, Usage
from bench.report import Result


class Session:
    """A line that several cases share is timed once. `limit` cuts the corpus down, to try the cases.

    With `keep_kaldi`, Kaldi's lines are timed once for all such sessions in a folder.
    """

    def __init__(
        self, corpus: Corpus, work: Path, variables: dict[str, str], limit: int | None, keep_kaldi: bool
    ) -> None:
        folder = work / (f"{corpus.corpus}-{limit}" if limit else corpus.corpus)
        if limit:
            corpus = Corpus(corpus.corpus, min(corpus.few, limit), min(corpus.some, limit), 150, 400)
        sizes = {name: str(value) for name, value in corpus._asdict().items()}
        self._shell = Shell(folder, variables | sizes | {"limit": str(limit or 10**9)})
        self._inputs = Inputs(self._shell, real=bool(variables["shared"]))
        self._corpus, self._once, self._has_kaldi = corpus.corpus, bool(limit), bool(variables["kaldi"])
        self._timed: dict[tuple[str, int], tuple[Path, Usage]] = {}
        self._keep_kaldi = keep_kaldi

    def result(self, case: Case) -> Result:
        """Raises Failure."""
        lines = {"ours": case.ours}
        if case.peer and (self._has_kaldi or case.versus != "Kaldi"):
            lines["peer"] = case.peer
        rounds = [self._round(lines, case) for _ in range(1 if self._once else case.rounds)]
        results = [Result(case, self._corpus, *(usage for _, usage in each)) for each in rounds]
        result = sorted(results, key=lambda each: each.speed_up)[len(results) // 2]
        variables = {}
        for side, (out, usage) in zip(lines, rounds[-1]):
            variables |= {side: out, f"{side}_cpu": usage.cpu, f"{side}_peak": usage.peak}
        if not case.check or (case.peer and not result.peer):
            return result
        self._inputs.provide(case.check)
        log = self._shell.folder / f"{variables['ours']}-check.log"
        try:
            self._shell.run(case.check, log, **variables)
        except Failure as failure:
            raise Failure(f"in the check, {failure.message}") from None
        check = " ".join(log.with_suffix(".out").read_text().split())
        if len(results) > 1:
            check += "; rounds of " + ", ".join(f"{each.speed_up:.2f}" for each in results)
        return result._replace(check=check)

    def discard_outputs(self) -> None:
        """The logs stay."""
        for out, _ in self._timed.values():
            shutil.rmtree(self._shell.folder / out)

    def _round(self, lines: dict[str, str], case: Case) -> list[tuple[Path, Usage]]:
        kept = self._keep_kaldi and case.versus == "Kaldi"
        return [
            self._kept(line, case) if kept and side == "peer" else self._time(line, case)
            for side, line in lines.items()
        ]

    def _time(self, line: str, case: Case) -> tuple[Path, Usage]:
        if case.rounds > 1 or (line, case.cores) not in self._timed:
            out = _place("runs", line, case.cores)
            self._timed[line, case.cores] = out, self._run(line, out, case)
        return self._timed[line, case.cores]

    def _kept(self, line: str, case: Case) -> tuple[Path, Usage]:
        out = _place("kept", line, case.cores)
        if not (record := self._shell.folder / out.with_suffix(".json")).exists():
            record.write_text(json.dumps(self._run(line, out, case)))
        return out, Usage(*json.loads(record.read_text()))

    def _run(self, line: str, out: Path, case: Case) -> Usage:
        self._inputs.provide(line)
        return self._shell.time(line, out, case.cores, self._once)


def _place(folder: str, line: str, cores: int) -> Path:
    return Path(folder, hashlib.sha256(f"{cores} {line}".encode()).hexdigest()[:8])
