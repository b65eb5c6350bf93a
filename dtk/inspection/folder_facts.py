"""Facts of a folder, whose kind is told by a file that it holds."""

from collections.abc import Callable
from pathlib import Path

from dtk.feat.pipeline import UNCHANGED
from dtk.feat.settings import MODEL_SETTINGS, FeatureSettings
from dtk.hmm.lang import Lang
from dtk.inspection.facts import Facts, sizes, some
from dtk.inspection.file_facts import file_facts, json_facts
from dtk.inspection.findings import Findings
from dtk.inspection.model_facts import model_facts
from dtk.io.data import DataFolder
from dtk.io.files import read_json
from dtk.models.classifier import CLASSES_FILE, MODEL_FILE, read_classifier
from dtk.scoring.results import RESULTS

_MODEL_PARTS = (MODEL_FILE, "tree", "final.mat", "final.alimdl", "selection.json")


def folder_facts(folder: Path) -> Facts:
    for pattern, describe in _BY_MEMBER.items():
        if any(folder.glob(pattern)):
            return describe(folder)
    return {"kind": "folder", "entries": some(sorted(path.name for path in folder.iterdir()))}


def _data(folder: Path) -> Facts:
    data = DataFolder.read(folder)
    facts: Facts = {"kind": "data folder", "utterances": len(data.utterances), "speakers": some(data.spk2utt)}
    if data.wav:
        facts["recordings"] = len(data.wav)
    if sentences := [line.split() for line in data.text.values()]:
        facts["words"] = sizes(list(map(len, sentences)))
        facts["different words"] = len({word for sentence in sentences for word in sentence})
    return facts | _parts(folder, "feats.scp")


def _lang(folder: Path) -> Facts:
    lang = Lang.read(folder)
    return {
        "kind": "lang folder",
        "word symbols": len(lang.words),
        "phones": len(lang.topology.phones),
        "base phones": some(dict.fromkeys(lang.base_names.values())),
        "silence phones": some(dict.fromkeys(lang.base_names[phone] for phone in lang.silence_phones)),
        "position-dependent": bool(lang.word_boundaries),
        "unknown word": lang.words.name(lang.unknown_word),
    } | _parts(folder, "G.fst")


def _model(folder: Path) -> Facts:
    facts = {"kind": "model folder"} | _parts(folder, *_MODEL_PARTS)
    if (path := folder / MODEL_SETTINGS).is_file():
        facts[path.name] = _features(FeatureSettings.from_json(read_json(path), path))
    return facts | {"lang": _lang(folder / "lang")} if (folder / "lang").is_dir() else facts


def _features(settings: FeatureSettings) -> Facts:
    """The options that differ from the plain ones."""
    options = settings.options and type(settings.options)()
    changes = [ours for ours, _ in settings.differences(FeatureSettings(options, UNCHANGED))]
    return {"features": settings.kind, "options": " ".join(changes) or "the defaults"}


def _classifier(folder: Path) -> Facts:
    classifier = read_classifier(folder)
    return {
        "kind": "classifier folder",
        "classes": some(classifier.classes),
        "priors": some([f"{prior:.3g}" for prior in classifier.priors]),
        "acoustic scale": classifier.scale,
        MODEL_FILE: model_facts(classifier.model),
    }


def _experiment(folder: Path) -> Facts:
    results = Findings(folder).results
    errors = {each.name: f"{each.percent:.2f}% ({each.errors:,} in {each.total:,})" for each in results}
    trained = sorted(path.parent.name for path in folder.glob(f"*/{MODEL_FILE}"))
    return {"kind": "experiment folder", "trained": some(trained), "errors": errors or "none scored"}


def _parts(folder: Path, *names: str) -> Facts:
    return {
        path.name: json_facts(read_json(path)) if path.suffix == ".json" else file_facts(path)
        for name in names
        if (path := folder / name).is_file()
    }


_BY_MEMBER: dict[str, Callable[[Path], Facts]] = {
    CLASSES_FILE: _classifier,
    MODEL_FILE: _model,
    "utt2spk": _data,
    "topo": _lang,
    "score.json": lambda folder: {"kind": "decoding folder"} | _parts(folder, "score.json", "HCLG.fst"),
    "augmented.ark": lambda folder: (
        {"kind": "augmented classifier folder"}
        | _parts(folder, "augmented.ark")
        | {"base": folder_facts(folder / "base")}
    ),
    RESULTS: _experiment,
    "*/times.tsv": _experiment,
}
