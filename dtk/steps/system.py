"""A model folder, which holds all that is needed to align or decode with it and can be moved."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError
from dtk.feat.perturbation import original_speaker
from dtk.feat.pipeline import Pipeline
from dtk.feat.settings import MODEL_SETTINGS
from dtk.io.atomic import copy_file
from dtk.io.data import DataFolder
from dtk.io.files import write_text
from dtk.io.text import numbered_lines
from dtk.stages.feature_settings import model_settings, record_features
from dtk.steps.experiment import Experiment

SPEAKERS = "speakers.txt"
OPTIONAL_FILES = ("final.mat", "final.alimdl", "fmllr.mdl")  # in the order of System's fields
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
        transform, alignment_model, fmllr_model, speakers = (
            folder / name if (folder / name).exists() else None for name in (*OPTIONAL_FILES, SPEAKERS)
        )
        names = frozenset(line for _, line in numbered_lines(speakers)) if speakers else frozenset()
        model, tree, lang = folder / "final.mdl", folder / "tree", Path(lang or folder / "lang").absolute()
        return cls(model, tree, lang, pipeline, transform, alignment_model, fmllr_model, names)

    @property
    def adapting_model(self) -> Path:
        return self.fmllr_model or self.model

    def save(self, run: Experiment, data: Path, feats: str) -> None:
        """Make the run's folder this system, trained on `feats` of `data`. final.mdl comes last."""
        sources = zip(OPTIONAL_FILES, (self.transform, self.alignment_model, self.fmllr_model))
        optional = {name: source for name, source in sources if source}
        check_absent(run.folder, (name for name in OPTIONAL_FILES if name not in optional))
        for name, source in optional.items():
            run.copy(name, source)
        if self.model.resolve() != (run.folder / "final.mdl").resolve():
            run.withdraw("final.mdl")
        run.file("lang", copy_folder, self.lang)
        run.copy("tree", self.tree)
        record_features(feats, run.folder)
        write_text(
            run.folder / SPEAKERS, "".join(f"{name}\n" for name in sorted(self.speakers | speakers_of(data)))
        )
        run.copy("final.mdl", self.model)
        run.tidy()


def check_absent(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder with files that the new system lacks, as they would be taken for part of it."""
    for name in names:
        if (folder / name).exists():
            raise DtkError(f"{folder / name} belongs to another kind of system; use an empty folder")


def speakers_of(data: Path) -> set[str]:
    """A perturbed copy counts as its original."""
    return {original_speaker(name) for name in DataFolder.read(data).spk2utt}


def copy_folder(source: Path, folder: Path) -> None:
    for path in sorted(source.rglob("*")):
        if path.is_file() and not path.name.startswith("."):
            copy = folder / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy_file(path, copy)
