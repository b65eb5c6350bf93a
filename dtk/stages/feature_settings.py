"""Feature settings on disk: `X.json` beside each archive X, and `features.json` beside a model."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.checks import require
from dtk.core.errors import DtkError
from dtk.feat.settings import MODEL_SETTINGS, FeatureSettings
from dtk.io.codecs import FEATURES, Codec
from dtk.io.files import file_behind, is_special, read_json, write_json
from dtk.io.scripts import split_range
from dtk.io.specifiers import Specifier
from dtk.io.tables import write_table
from dtk.io.text import numbered_lines

_UNKNOWN = FeatureSettings()

FrameShift = Annotated[float | None, "Seconds a frame; by default that of the model's features, or 0.01."]


def write_features(
    wspecifier: str,
    entries: Iterable[tuple[str, Array]],
    settings: FeatureSettings,
    codec: Codec[Array] = FEATURES,
) -> None:
    """Write a table, and the settings beside its archive."""
    write_table(wspecifier, codec, entries)
    archive = _regular_file(Specifier.parse(wspecifier).archive)
    if archive and settings != _UNKNOWN:
        write_json(_sidecar(archive), settings.to_json() | {"archive": _mark(archive)})


def table_settings(feats_rspec: str) -> FeatureSettings:
    """How a table's features were made, as far as is known. Its archives must agree."""
    known: list[tuple[Path, FeatureSettings]] = []
    for archive in _archives(feats_rspec):
        if not (sidecar := _sidecar(archive)).is_file():
            continue
        record = read_json(sidecar)
        if not isinstance(record, dict) or record.get("archive") != _mark(archive):
            continue  # Another program has since overwritten the archive.
        known.append((archive, FeatureSettings.from_json(record, sidecar)))
        for ours, theirs in known[0][1].differences(known[-1][1]):
            raise DtkError(f"{feats_rspec} mixes features: {ours} in {known[0][0]}, {theirs} in {archive}")
    return known[0][1] if known else _UNKNOWN


def model_settings(model: str | Path) -> FeatureSettings:
    """What a model was trained on, given its file or its folder."""
    path = _settings_file(model)
    return FeatureSettings.from_json(read_json(path), path) if path and path.is_file() else _UNKNOWN


def seconds_per_frame(model: str | Path, given: float | None) -> float:
    require(given is None or 0 < given < 1, "frame_shift", "in seconds, between 0 and 1")
    return given or model_settings(model).seconds_per_frame


def record_features(feats_rspec: str, model_folder: str | Path) -> None:
    """Note beside a model which features it is trained on."""
    settings, path = table_settings(feats_rspec), Path(model_folder) / MODEL_SETTINGS
    if model_settings(path) != settings:
        write_json(path, settings.to_json())


def check_features(model: str | Path, feats_rspec: str) -> None:
    """Refuse features that are known to differ from the model's."""
    if (trained := model_settings(model)) == _UNKNOWN:
        return
    for ours, theirs in trained.differences(table_settings(feats_rspec)):
        raise DtkError(
            f"{model} was trained with {ours}, but {feats_rspec} was made with {theirs} "
            f"(see {_settings_file(model)})"
        )


def _settings_file(model: str | Path) -> Path | None:
    path = file_behind(model)
    return path and (path if path.is_dir() else path.parent) / MODEL_SETTINGS


def _archives(rspecifier: str) -> list[Path]:
    specifier = Specifier.parse_input(rspecifier)
    names: Iterable[str | None] = [specifier.archive]
    if script := _regular_file(specifier.script):
        places = (line.split(maxsplit=1)[-1] for _, line in numbered_lines(script, verbatim=True))
        names = dict.fromkeys(split_range(place)[0].rpartition(":")[0] for place in places)
    return [path for name in names if (path := _regular_file(name))]


def _regular_file(name: str | None) -> Path | None:
    path = file_behind(name or "")
    return path if path and path.is_file() and not is_special(path) else None


def _sidecar(archive: Path) -> Path:
    return archive.with_name(f"{archive.name}.json")


def _mark(archive: Path) -> list[int]:
    """Tells an archive from another of the same name, and survives copying."""
    with open(archive, "rb") as file:
        return [archive.stat().st_size, zlib.crc32(file.read(1 << 16))]
