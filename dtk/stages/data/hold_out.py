import logging
import random
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError
from dtk.feat.perturbation import original_speaker
from dtk.io.data import DataFolder

log = logging.getLogger(__name__)


def hold_out(
    folder: Path,
    kept_folder: Path,
    held_folder: Path,
    *,
    share: Annotated[float, "Share of the speakers to hold out; each side gets at least one."] = 0.1,
    seed: Annotated[int, "Seed of the random choice."] = 0,
) -> None:
    """Set aside some whole speakers, on whom to choose settings.

    The choice depends only on the seed and the speakers' names. Perturbed copies go with their original.

        dtk hold-out --share=0.1 data/train data/fit data/dev
    """
    if not 0 < share < 1:
        raise DtkError(f"--share must be between 0 and 1, not {share:g}")
    if len({Path(each).resolve() for each in (folder, kept_folder, held_folder)}) < 3:
        raise DtkError("the input and the two outputs must be three different folders")
    data = DataFolder.read(folder)
    speakers = sorted(set(map(original_speaker, data.spk2utt)))
    if len(speakers) < 2:
        raise DtkError(f"{folder}: holding out needs at least two speakers, but it has {len(speakers)}")
    random.Random(seed).shuffle(speakers)
    count = min(max(1, round(share * len(speakers))), len(speakers) - 1)
    originals = set(speakers[:count])
    chosen = {name for name in data.spk2utt if original_speaker(name) in originals}
    held = data.of_speakers(chosen)
    data.of_speakers(data.spk2utt.keys() - chosen).write(kept_folder)
    held.write(held_folder)
    log.info("held out %d of %d speakers, with %d utterances", count, len(speakers), len(held.utt2spk))
