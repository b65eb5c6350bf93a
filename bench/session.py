"""Runs cases on one corpus."""

import shutil
from pathlib import Path

from bench.case import Case
from bench.inputs import Corpus, Inputs
from bench.measure import Failure, Shell, Usage
from bench.report import Result


class Session:
    """A line that several cases share is timed once. `limit` cuts the corpus down, to try the cases."""

    def __init__(self, corpus: Corpus, work: Path, variables: dict[str, str], limit: int | None) -> None:
        folder = work / (f"{corpus.corpus}-{limit}" if limit else corpus.corpus)
        if limit:
            corpus = Corpus(corpus.corpus, min(corpus.few, limit), min(corpus.some, limit), 150, 400)
        sizes = {name: str(value) for name, value in corpus._asdict().items()}
        self._shell = Shell(folder, variables | sizes | {"limit": str(limit or 10**9)})
        self._inputs = Inputs(self._shell, real=bool(variables["shared"]))
        self._corpus, self._once, self._has_kaldi = corpus.corpus, bool(limit), bool(variables["kaldi"])
        self._timed: dict[tuple[str, int], tuple[Path, Usage]] = {}
        self._runs = 0

    def result(self, case: Case) -> Result:
        """Raises Failure."""
        lines = {"ours": case.ours}
        if case.peer and (self._has_kaldi or case.versus != "Kaldi"):
            lines["peer"] = case.peer
        usages, variables = [], {}
        for side, line in lines.items():
            out, usage = self._time(line, case.cores)
            usages.append(usage)
            variables |= {side: out, f"{side}_cpu": usage.cpu, f"{side}_peak": usage.peak}
        result = Result(case, self._corpus, *usages)
        if not case.check or (case.peer and not result.peer):
            return result
        self._inputs.provide(case.check)
        log = self._shell.folder / f"{variables['ours']}-check.log"
        try:
            self._shell.run(case.check, log, **variables)
        except Failure as failure:
            raise Failure(f"in the check, {failure.message}") from None
        return result._replace(check=" ".join(log.with_suffix(".out").read_text().split()))

    def discard_outputs(self) -> None:
        """The logs stay."""
        for out, _ in self._timed.values():
            shutil.rmtree(self._shell.folder / out)

    def _time(self, line: str, cores: int) -> tuple[Path, Usage]:
        if (line, cores) not in self._timed:
            self._inputs.provide(line)
            self._runs += 1
            out = Path("runs", str(self._runs))
            self._timed[line, cores] = out, self._shell.time(line, out, cores, self._once)
        return self._timed[line, cores]
