"""A Kaldi GMM experiment folder, as a model folder."""

from dataclasses import replace
from pathlib import Path

from dtk.core.errors import DtkError
from dtk.feat.options import MfccOptions
from dtk.feat.pipeline import Pipeline
from dtk.feat.settings import MODEL_SETTINGS, FeatureSettings
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import read_transitions
from dtk.io.files import write_json
from dtk.io.text import numbered_lines
from dtk.steps.recordings._copying import MODEL_FILES, check_copy, copy_present
from dtk.steps.system import copy_folder

# What Kaldi's decoding scripts read besides the model.
SCRIPT_FILES = ("cmvn_opts", "splice_opts", "delta_opts", "phones.txt", "final.occs")
_UNSUPPORTED = {"online_cmvn": "online CMVN", "raw_trans.1": "raw fMLLR", "final.fmpe": "fMPE"}
_OPTIONS = {
    "cmvn_opts": ("norm_means", "norm_vars"),
    "delta_opts": ("delta_order", "delta_window"),
    "splice_opts": ("left_context", "right_context"),
}
_TRUTHS = {"": True, "true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def convert_experiment(lang: Path, source: Path, folder: Path, options: MfccOptions | None) -> None:
    _check(lang, source, folder)
    spliced = (source / "final.mat").exists()
    pipeline = Pipeline(delta_order=0, left_context=4, right_context=4) if spliced else Pipeline()
    for name in ("cmvn_opts", "splice_opts" if spliced else "delta_opts"):
        pipeline = _with_options(pipeline, source / name)
    copy_folder(lang, folder / "lang")
    write_json(folder / MODEL_SETTINGS, FeatureSettings(options, pipeline, spliced).to_json())
    copy_present(source, (*SCRIPT_FILES, *MODEL_FILES), folder)


def check_apart(source: Path, folder: Path) -> None:
    if folder.resolve() == source.resolve():
        raise DtkError(f"{folder}: the result needs a folder of its own")


def _check(lang: Path, source: Path, folder: Path) -> None:
    for name in ("final.mdl", "tree"):
        if not (source / name).exists():
            raise DtkError(f"{source}: not a Kaldi experiment folder, as it has no {name}")
    for name, method in _UNSUPPORTED.items():
        if (source / name).exists():
            raise DtkError(f"{source}: {name} shows that it uses {method}, which dtk does not have")
    if (source / "trans.1").exists() and not (source / "final.alimdl").exists():
        raise DtkError(f"{source}: it has speakers' transforms, but no final.alimdl to estimate them with")
    check_apart(source, folder)
    check_copy(source, folder)
    Lang.for_model(lang, read_transitions(source / "final.mdl"))


def _with_options(pipeline: Pipeline, path: Path) -> Pipeline:
    for number, line in numbered_lines(path) if path.exists() else ():
        for word in line.split():
            flag, _, value = word.partition("=")
            name = flag.removeprefix("--").replace("-", "_")
            if name not in _OPTIONS[path.name]:
                raise DtkError(f"{path}:{number}: dtk does not have the option {flag}")
            try:
                setting = {name: _TRUTHS[value.lower()] if path.name == "cmvn_opts" else int(value)}
                pipeline = replace(pipeline, **setting)  # type: ignore[arg-type]
            except (KeyError, ValueError, DtkError):
                raise DtkError(f"{path}:{number}: {word} is not a usable setting") from None
    return pipeline
