"""Trains a model folder from a parent, and keeps the iteration that is best on held-out speakers."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from dtk.core.errors import DtkError
from dtk.graph.ngram_training import NgramSettings
from dtk.io.files import read_json, write_json
from dtk.io.tsv import write_tsv
from dtk.stages.graphs.train_lm import train_lm
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment
from dtk.steps.recognition import Listener, Recognition, decoding_graph
from dtk.steps.system import System, speakers_of
from dtk.steps.workbench import Aligned, Workbench, aligned

log = logging.getLogger(__name__)
_HELD_OUT_DECODING = Recognition(lattice_beam=4.0)


@dataclass(frozen=True)
class Selection:
    held_out: Annotated[
        Path | None, "Choose the iteration on this data folder, which the parent has not seen."
    ] = None
    held_out_lm: Annotated[Path | None, "The ARPA model to decode it with; by default, a bigram of DATA."] = (
        None
    )
    patience: Annotated[int, "Stop after this many iterations without a new lowest held-out error."] = 3
    iteration_from: Annotated[Path | None, "Train for as many iterations as this model folder chose."] = None

    def num_iters(self, otherwise: int) -> int:
        if not self.iteration_from:
            return otherwise
        return int(read_json(self.iteration_from / "selection.json")["iteration"])


def train_and_select(
    data: Path,
    parent: Path,
    folder: Path,
    iterations: Callable[[Workbench, System, Aligned], Iterator[dict[str, Any]]],
    criterion: str,
    selection: Selection,
    lang: Path | None,
    cluster: Cluster,
) -> None:
    """`iterations` writes 0.mdl, 1.mdl and so on, and yields a row of figures for each."""
    system = System.read(parent, lang)
    if selection.held_out and (
        seen := speakers_of(selection.held_out) & (system.speakers | speakers_of(data))
    ):
        raise DtkError(
            f"{selection.held_out}: speaker {min(seen)} is not held out, but in {data} or {parent}"
        )
    with Experiment(folder, cluster) as run:
        bench = Workbench(run, data)
        start = aligned(bench, system)
        rows = iterations(bench, system, start)
        if selection.held_out:
            table = list(_with_errors(rows, bench, system, selection.held_out, selection))
            best = min(table, key=lambda row: row["errors"])
        else:
            table = list(rows)
            best = table[-1]
        write_tsv(run.folder / "iterations.tsv", [table[0], *(row.values() for row in table)])
        write_json(run.folder / "selection.json", {"criterion": criterion, **best})
        if best["iteration"]:
            log.info("%s: final.mdl is iteration %d", folder, best["iteration"])
        else:
            log.warning("%s: no iteration beat the parent, so final.mdl is the parent's model", folder)
        fmllr_model = system.adapting_model if system.alignment_model else None
        trained = replace(system, model=run.folder / f"{best['iteration']}.mdl", fmllr_model=fmllr_model)
        trained.save(run, data, start.feats)


def _with_errors(
    rows: Iterator[dict[str, Any]], bench: Workbench, system: System, held_out: Path, selection: Selection
) -> Iterator[dict[str, Any]]:
    """Add each iteration's held-out errors, until they stop falling."""
    run, held = bench.run, Workbench(bench.run, held_out, "held-")
    arpa = selection.held_out_lm or run.file(
        held.name("lm.arpa"), train_lm, bench.file("text"), settings=NgramSettings(order=2), lang=system.lang
    )
    listener = Listener(
        held, system, decoding_graph(held, system, arpa, held.name("HCLG.fst")), _HELD_OUT_DECODING
    )
    errors: list[int] = []
    for row in rows:
        number = row["iteration"]
        lattices = listener.lattices(held.name(f"lat{number}"), run.folder / f"{number}.mdl")
        score = listener.score(held.name(f"score{number}"), lattices)
        yield row | {name: score[name] for name in ("errors", "total", "percent", "lm_weight", "penalty")}
        errors.append(score["errors"])
        if number - errors.index(min(errors)) >= selection.patience:
            return
