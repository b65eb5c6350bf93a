"""A data folder's features and alignments under a system, with speaker adaptation where it has that."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dtk.core.errors import DtkError
from dtk.criteria.settings import CriterionSettings
from dtk.stages.adaptation.est_fmllr import est_fmllr
from dtk.stages.features.prepare_feats import prepare_feats
from dtk.stages.graphs.compile_train_graphs import compile_train_graphs
from dtk.stages.ml.align import align
from dtk.steps.experiment import Experiment
from dtk.steps.system import System


@dataclass(frozen=True)
class Workbench:
    """Runs stages on one data folder, with their results under `work/<prefix>`."""

    run: Experiment
    data: Path
    prefix: str = ""
    cache: Experiment | None = None

    @property
    def lasting(self) -> "Workbench":
        """For the results that runs from one parent can share."""
        return Workbench(self.cache or self.run, self.data, self.prefix)

    def name(self, name: str) -> str:
        return f"work/{self.prefix}{name}"

    def file(self, name: str) -> Path:
        if not (path := Path(self.data).absolute() / name).exists():
            advice = "; make-features writes it" if name == "feats.scp" else ""
            raise DtkError(f"{path}: no such file{advice}")
        return path

    def features(self, name: str, system: System, speaker_transforms: str | None = None) -> str:
        inputs = self.name(name), prepare_feats, f"scp:{self.file('feats.scp')}"
        transforms = {"transform": system.transform, "speaker_transforms": speaker_transforms}
        return self.run.table(*inputs, utt2spk=self.file("utt2spk"), pipeline=system.pipeline, **transforms)

    def graphs(self, name: str, system: System) -> str:
        inputs = system.lang, system.tree, system.model, self.file("text")
        return self.run.table(self.name(name), compile_train_graphs, *inputs)

    def align(self, name: str, model: Path, graphs: str, feats: str) -> str:
        return self.run.table(self.name(name), align, model, graphs, feats)

    def transforms(self, name: str, system: System, plain: str, posteriors: str, **options: Any) -> str:
        """Each speaker's fMLLR transform. `options` say what the posteriors are of."""
        inputs = self.name(f"{name}-trans"), est_fmllr, system.adapting_model, plain, posteriors
        return self.run.table(*inputs, utt2spk=str(self.file("utt2spk")), lang=system.lang, **options)

    def adapted(self, name: str, system: System, plain: str, posteriors: str, **options: Any) -> str:
        return self.features(name, system, self.transforms(name, system, plain, posteriors, **options))


@dataclass(frozen=True)
class Aligned:
    plain: str  # the features before speaker adaptation
    feats: str  # those that the model scores
    graphs: str
    ali: str
    transforms: str | None  # from `plain` to `feats`, in an adapted system

    def references(self, criterion: CriterionSettings) -> str:
        """The table that the criterion's numerator reads."""
        return self.graphs if criterion.numerator == "graph" else self.ali


def aligned(bench: Workbench, system: System) -> Aligned:
    feats = plain = bench.features("feats", system)
    graphs, transforms = bench.graphs("graphs", system), None
    if system.alignment_model:
        ali = bench.align("plain-ali", system.alignment_model, graphs, plain)
        feats = bench.adapted("rough", system, plain, ali, posterior_model=str(system.alignment_model))
        ali = bench.align("rough-ali", system.adapting_model, graphs, feats)
        transforms = bench.transforms("adapted", system, plain, ali, posterior_feats=feats)
        feats = bench.features("adapted", system, transforms)
    return Aligned(plain, feats, graphs, bench.align("ali", system.model, graphs, feats), transforms)
