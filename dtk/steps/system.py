"""A model folder, which holds all that is needed to align or decode with it and can be moved."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError
from dtk.feat.perturbation import original_speaker
from dtk.feat.pipeline import Pipeline
from dtk.io.atomic import copy_file
from dtk.io.data import DataFolder
from dtk.io.files import write_text
from dtk.io.text import numbered_lines
from dtk.stages.feature_settings import MODEL_SETTINGS, model_settings, record_features
from dtk.steps.experiment import Experiment

_SPEAKERS = "speakers.txt"
OtherLang = Annotated[Path | None, "A lang folder with the same phones, to use in place of the model's own."]


@dataclass(frozen=True)
class System:
    model: Path  # final.mdl
    tree: Path
    lang: Path
    pipeline: Pipeline  # from features.json
    transform: Path | None = None  # final.mat, which follows the pipeline
    alignment_model: Path | None = None  # final.alimdl: in a speaker-adapted system, for unadapted features
    fmllr_model: Path | None = None  # fmllr.mdl: the ML model that estimates transforms, if `model` is not it
    speakers: frozenset[str] = frozenset()  # speakers.txt: all that it or its ancestors were trained on

    @classmethod
    def read(cls, folder: Path | str, lang: Path | None = None) -> "System":
        """`lang` stands in for the folder's own, and must have the same phones."""
        folder = Path(folder).absolute()
        for name in ("final.mdl", "tree", "lang", MODEL_SETTINGS):
            if not (folder / name).exists():
                raise DtkError(f"{folder}: not a finished model folder, as it has no {name}")
        if not (pipeline := model_settings(folder).pipeline):
            raise DtkError(f"{folder / MODEL_SETTINGS}: it does not say how the features were normalised")
        *extras, speakers = (
            folder / name if (folder / name).exists() else None
            for name in ("final.mat", "final.alimdl", "fmllr.mdl", _SPEAKERS)
        )
        names = frozenset(line for _, line in numbered_lines(speakers)) if speakers else frozenset()
        system = cls(
            folder / "final.mdl", folder / "tree", Path(lang or folder / "lang").absolute(), pipeline
        )
        return replace(
            system, transform=extras[0], alignment_model=extras[1], fmllr_model=extras[2], speakers=names
        )

    @property
    def adapting_model(self) -> Path:
        return self.fmllr_model or self.model

    def save(self, run: Experiment, data: Path, feats: str) -> None:
        """Make the run's folder this system, trained on `feats` of `data`. final.mdl comes last."""
        optional = {
            "final.mat": self.transform,
            "final.alimdl": self.alignment_model,
            "fmllr.mdl": self.fmllr_model,
        }
        for name, source in sorted(optional.items(), key=lambda item: bool(item[1])):  # Refusals come first.
            if source:
                run.copy(name, source)
            elif (run.folder / name).exists():
                raise DtkError(f"{run.folder / name} belongs to another kind of system; use an empty folder")
        if self.model.resolve() != (run.folder / "final.mdl").resolve():
            run.withdraw("final.mdl")
        run.file("lang", copy_folder, self.lang)
        run.copy("tree", self.tree)
        record_features(feats, run.folder)
        write_text(
            run.folder / _SPEAKERS, "".join(f"{name}\n" for name in sorted(self.speakers | speakers_of(data)))
        )
        run.copy("final.mdl", self.model)
        run.tidy()


def speakers_of(data: Path) -> set[str]:
    """A perturbed copy counts as its original."""
    return {original_speaker(name) for name in DataFolder.read(data).spk2utt}


def copy_folder(source: Path, folder: Path) -> None:
    for path in sorted(source.rglob("*")):
        if path.is_file() and not path.name.startswith("."):
            copy = folder / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy_file(path, copy)
