"""A record of how features were made: enough to make more of them, or to notice a mismatch."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from dtk.core.errors import DtkError
from dtk.core.options import option_text
from dtk.feat.options import FbankOptions, MfccOptions
from dtk.feat.pipeline import UNCHANGED, Pipeline

MODEL_SETTINGS = "features.json"  # the record in a model's folder
_VERSION = 1
# These suit the features to one recording or speaker; a model works across them.
_FREE = {"allow_downsample", "allow_upsample", "channel", "mix_down", "dither", "vtln_warp"}


@dataclass(frozen=True)
class FeatureSettings:
    """None stands for a part that is unknown, as when another program made it."""

    options: MfccOptions | FbankOptions | None = None
    pipeline: Pipeline | None = None
    transformed: bool = False  # By a global transform. Speakers' transforms keep to the model's space.

    @property
    def kind(self) -> str:
        if self.options is None:
            return "unknown"
        return "mfcc" if isinstance(self.options, MfccOptions) else "fbank"

    @property
    def seconds_per_frame(self) -> float:
        return (self.options or MfccOptions()).seconds_per_frame

    def after(self, pipeline: Pipeline, transformed: bool) -> "FeatureSettings":
        """The settings once these features have passed through a pipeline."""
        result = replace(self, transformed=self.transformed or transformed)
        if pipeline == UNCHANGED:
            return result
        first = self.pipeline in (None, UNCHANGED) and not self.transformed
        return replace(result, pipeline=pipeline if first else None)

    def differences(self, other: "FeatureSettings") -> Iterator[tuple[str, str]]:
        """Each setting that both know and disagree on, as the two would be typed."""
        ours, theirs = self._comparable(), other._comparable()
        return ((ours[name], theirs[name]) for name in ours if theirs.get(name, ours[name]) != ours[name])

    def _comparable(self) -> dict[str, str]:
        values = (self.options.settings() if self.options else {}) | (
            asdict(self.pipeline) if self.pipeline else {}
        )
        typed = {"command": f"compute-{self.kind}"} if self.options else {}
        for name, value in values.items():
            if name not in _FREE:
                typed[name] = f"--{name.replace('_', '-')}={option_text(value).removesuffix('.0')}"
        if self.pipeline:
            typed["transform"] = "--transform" if self.transformed else "no --transform"
        return typed

    def to_json(self) -> dict[str, Any]:
        return {
            "version": _VERSION,
            **({self.kind: self.options.settings()} if self.options else {}),
            **({"pipeline": asdict(self.pipeline)} if self.pipeline else {}),
            "transformed": self.transformed,
        }

    @classmethod
    def from_json(cls, record: Any, name: object) -> "FeatureSettings":
        try:
            if record["version"] != _VERSION:
                raise DtkError(f"version {record['version']} is not {_VERSION}")
            options: MfccOptions | FbankOptions | None = None
            if "mfcc" in record:
                options = MfccOptions(**record["mfcc"])
            elif "fbank" in record:
                options = FbankOptions(**record["fbank"])
            pipeline = Pipeline(**record["pipeline"]) if "pipeline" in record else None
            return cls(options, pipeline, bool(record["transformed"]))
        except (DtkError, KeyError, TypeError, AttributeError) as error:
            raise DtkError(f"{name}: not valid feature settings: {error}") from None
