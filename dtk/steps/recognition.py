"""Decoding a data folder with a system, in as many passes as its speaker adaptation needs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from dtk.infer.search import Beams
from dtk.io.files import read_json
from dtk.models.recogniser import Decoding
from dtk.stages.decoding.latgen import latgen
from dtk.stages.decoding.score_lattices import score_lattices
from dtk.stages.graphs.compile_lm import compile_lm
from dtk.stages.graphs.make_graph import make_graph
from dtk.steps.system import System
from dtk.steps.workbench import Workbench
from dtk.update.fmllr import FmllrOptions

ADAPTATION_BEAMS, ADAPTATION_LATTICE_BEAM = Beams(beam=11.0, max_active=2000), 4.0


@dataclass(frozen=True)
class Recognition:
    decoding: Decoding = Decoding(acoustic_scale=0.07)
    lattice_beam: Annotated[float, "Keep the paths that cost at most this much more than the best."] = 6.0
    adaptation_passes: Annotated[int, "Passes that estimate a speaker-adapted system's transforms."] = 2
    fmllr: FmllrOptions = FmllrOptions()


def decoding_graph(bench: Workbench, system: System, arpa: Path, name: str) -> Path:
    grammar = bench.run.file(
        bench.name(f"{Path(name).name}-G.fst"), compile_lm, system.lang, Path(arpa).absolute()
    )
    return bench.run.file(name, make_graph, system.lang, grammar, system.tree, system.model)


class Listener:
    """Prepares a data folder's features once, and then decodes them with any model of the system's kind."""

    def __init__(self, bench: Workbench, system: System, graph: Path, settings: Recognition) -> None:
        self._bench, self._system, self._graph, self._settings = bench, system, graph, settings
        self.feats = plain = bench.features("feats", system)
        scale = settings.decoding.acoustic_scale
        model = system.alignment_model
        posteriors: dict[str, Any] = {"posterior_model": str(model)}
        for number in range(1, max(settings.adaptation_passes, 1) + 1 if model else 0):
            narrow = {"decoding": Decoding(ADAPTATION_BEAMS, scale), "lattice_beam": ADAPTATION_LATTICE_BEAM}
            lattices = bench.run.table(
                bench.name(f"pass{number}"), latgen, model, graph, self.feats, **narrow
            )
            inputs = f"adapted{number}", system, plain, lattices
            self.feats = bench.adapted(
                *inputs, input="lattice", acoustic_scale=scale, options=settings.fmllr, **posteriors
            )
            model, posteriors = system.adapting_model, {"posterior_feats": self.feats}

    def lattices(self, name: str, model: Path) -> str:
        options = {"decoding": self._settings.decoding, "lattice_beam": self._settings.lattice_beam}
        return self._bench.run.table(name, latgen, model, self._graph, self.feats, **options)

    def score(self, name: str, lattices: str, **options: Any) -> dict[str, Any]:
        """The best setting's score.json, which goes in the folder `name`."""
        inputs = self._system.lang, lattices, self._bench.file("text")
        return read_json(self._bench.run.file(name, score_lattices, *inputs, **options) / "score.json")
