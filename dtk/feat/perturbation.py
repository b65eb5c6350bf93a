"""Speed and volume changes, which are listed in a table and applied as features are computed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from dtk.core.errors import DtkError
from dtk.feat.waveform import key_bits
from dtk.io.data import PERTURBATION, DataFolder, Segment
from dtk.io.files import Name, shown
from dtk.io.text import keyed_lines

LIMITS = "a speed from 0.5 to 2 and a volume from 0.001 to 1000"


@dataclass(frozen=True)
class Perturbation:
    """Factors on a recording's speed, which changes its pitch too, and on its amplitude."""

    speed: float = 1.0
    volume: float = 1.0

    def __post_init__(self) -> None:
        if not (0.5 <= self.speed <= 2 and 0.001 <= self.volume <= 1000):
            raise DtkError(f"expected {LIMITS}, found {self}")

    def __str__(self) -> str:
        return f"{self.speed:g} {self.volume:.4g}"


def read_perturbations(name: Name) -> dict[str, Perturbation]:
    table = {}
    for number, key, rest in keyed_lines(name):
        try:
            speed, volume = map(float, rest.split())
            table[key] = Perturbation(speed, volume)
        except (ValueError, DtkError):
            raise DtkError(
                f"{shown(name)}:{number}: expected a recording, {LIMITS}, found {key} {rest}"
            ) from None
    return table


def perturbed(
    data: DataFolder, speeds: Sequence[float], volumes: tuple[float, float], seed: int
) -> DataFolder:
    """A copy at each speed, as new speakers. Volumes are drawn evenly in decibels, seeded by the keys."""
    return DataFolder.combined([_copy_at(data, speed, volumes, seed) for speed in speeds])


def _copy_at(data: DataFolder, speed: float, volumes: tuple[float, float], seed: int) -> DataFolder:
    prefix = "" if speed == 1 else f"sp{speed:g}-"

    def renamed(table: dict[str, str]) -> dict[str, str]:
        return {prefix + key: value for key, value in table.items()}

    def perturbation(key: str) -> str:
        share = key_bits(f"{seed} {key}").random_raw() / 2**64
        return str(Perturbation(speed, volumes[0] * (volumes[1] / volumes[0]) ** share))

    def scaled(time: float) -> float:
        return time if time == -1 else round(time / speed, 6)

    wav = renamed(data.wav)
    extras = {name: renamed(data.extras.get(name, {})) for name in ("spk2gender", "spk2age", "utt2lang")}
    extras["utt2uniq"] = renamed(data.extras.get("utt2uniq") or {key: key for key in data.utt2spk})
    extras[PERTURBATION] = {key: perturbation(key) for key in wav}
    return DataFolder(
        utt2spk={key: prefix + speaker for key, speaker in renamed(data.utt2spk).items()},
        wav=wav,
        text=renamed(data.text),
        segments={
            prefix + key: Segment(prefix + recording, scaled(start), scaled(end))
            for key, (recording, start, end) in data.segments.items()
        },
        extras=extras,
    )


def original_speaker(name: str) -> str:
    """The speaker of whom `name` may be a perturbed copy."""
    return re.sub(r"^sp[\d.]+-", "", name)
