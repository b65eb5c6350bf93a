from pathlib import Path
from typing import Annotated

from dtk.core.checks import numbers_in, require
from dtk.core.errors import DtkError
from dtk.feat.perturbation import perturbed
from dtk.io.data import PERTURBATION, DataFolder


def perturb_data(
    data: Path,
    out: Path,
    *,
    speeds: Annotated[str, "A copy is made at each of these speeds."] = "0.9,1.0,1.1",
    min_volume: Annotated[float, "The least factor on a recording's amplitude."] = 0.7,
    max_volume: Annotated[float, "The greatest factor."] = 1.4,
    seed: Annotated[int, "Seed of the volumes."] = 0,
) -> None:
    """Make a data folder of speed- and volume-perturbed copies, as new speakers.

    No audio is written: make-features applies the changes that OUT/reco2perturbation lists.
    Hold out speakers first, so that no copy of them is trained on.

        dtk perturb-data data/train data/train_sp && dtk make-features data/train_sp
    """
    factors = [float(f"{speed:g}") for speed in numbers_in(speeds, "speeds")]
    usable = len(factors) == len(set(factors)) and all(0.5 <= factor <= 2 for factor in factors)
    require(usable, "speeds", "different numbers from 0.5 to 2, such as 0.9,1.0,1.1")
    require(
        0.001 <= min_volume <= max_volume <= 1000, "min_volume", "at most --max-volume, within 0.001 to 1000"
    )
    if Path(out).resolve() == Path(data).resolve():
        raise DtkError(f"{out}: the copies need a folder of their own")
    original = DataFolder.read(data)
    if not original.wav:
        raise DtkError(f"{data}: no wav.scp, so there is no audio to perturb")
    if PERTURBATION in original.extras:
        raise DtkError(f"{data} is already perturbed: start from the original folder")
    copies = perturbed(original, factors, (min_volume, max_volume), seed)
    _drop_own_features(Path(out))
    copies.write(out)


def _drop_own_features(folder: Path) -> None:
    """The list that make-features made for earlier copies is out of date."""
    listed, made = folder / "feats.scp", folder / "mfcc" / "feats.scp"
    if listed.is_file() and made.is_file() and listed.read_bytes() == made.read_bytes():
        listed.unlink()
