"""Trains a model folder from a parent, and keeps the iteration that is best on held-out speakers."""

import logging
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from dtk.core.checks import check_positive, require
from dtk.core.errors import DtkError
from dtk.feat.options import MfccOptions
from dtk.graph.ngram_training import NgramSettings
from dtk.infer.search import Beams
from dtk.io.data import PERTURBATION
from dtk.io.files import read_json, write_json
from dtk.io.tsv import write_tsv
from dtk.models.recogniser import Decoding
from dtk.stages.feature_settings import table_settings
from dtk.stages.graphs.train_lm import train_lm
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment
from dtk.steps.recognition import Listener, Recognition, decoding_graph
from dtk.steps.system import System, speakers_of
from dtk.steps.systems.make_features import make_features
from dtk.steps.systems.perturb_data import perturb_data
from dtk.steps.workbench import Aligned, Workbench, aligned

log = logging.getLogger(__name__)
_HELD_OUT_DECODING = Recognition(Decoding(Beams(beam=12.0, max_active=2500), 0.07), lattice_beam=4.0)


@dataclass(frozen=True)
class Selection:
    held_out: Annotated[
        Path | None, "Choose the iteration on this data folder, which the parent has not seen."
    ] = None
    held_out_lm: Annotated[Path | None, "The ARPA model to decode it with; by default, a bigram of DATA."] = (
        None
    )
    patience: Annotated[int, "Stop after this many iterations without a new lowest held-out error."] = 2
    iteration_from: Annotated[Path | None, "Train for as many iterations as this model folder chose."] = None

    def __post_init__(self) -> None:
        check_positive(patience=self.patience)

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
    perturb: bool = False,
    cache: Path | None = None,
) -> None:
    """`iterations` writes 0.mdl, 1.mdl and so on, and yields a row of figures for each."""
    system = System.read(parent, lang)
    apart = not cache or Path(cache).resolve() not in (Path(folder).resolve(), Path(parent).resolve())
    require(apart, "cache", "a folder of its own")
    if selection.held_out and (
        seen := speakers_of(selection.held_out) & (system.speakers | speakers_of(data))
    ):
        raise DtkError(
            f"{selection.held_out}: speaker {min(seen)} is not held out, but in {data} or {parent}"
        )
    with Experiment(folder, cluster) as run, Experiment(cache, cluster) if cache else nullcontext() as kept:
        bench = Workbench(run, _perturbed(kept or run, Path(data)) if perturb else data, cache=kept)
        start = aligned(bench.lasting, system)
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


def _perturbed(run: Experiment, data: Path) -> Path:
    """The data with copies at other speeds, if it has none yet and they can be given the same features."""
    if (data / PERTURBATION).exists():
        return data
    options = table_settings(f"scp:{Workbench(run, data).file('feats.scp')}").options
    if not (isinstance(options, MfccOptions) and (data / "wav.scp").exists()):
        log.info("%s is not perturbed, as that needs its audio and features from make-features", data)
        return data
    return run.file("work/perturbed", _perturb, data.absolute(), options=options, cluster=run.cluster)


def _perturb(data: Path, out: Path, *, options: MfccOptions, cluster: Cluster) -> None:
    perturb_data(data, out)
    make_features(out, options=options, cluster=cluster)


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
