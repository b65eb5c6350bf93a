import logging
import random
from pathlib import Path
from typing import Annotated, Literal

from dtk.core.checks import check_positive
from dtk.core.errors import DtkError
from dtk.io.data import DataFolder
from dtk.io.text import numbered_lines
from dtk.stages.data._durations import relative_durations

log = logging.getLogger(__name__)


def subset_data(
    folder: Path,
    out_folder: Path,
    *,
    utt_list: Annotated[Path | None, "Keep the utterances that start this file's lines."] = None,
    spk_list: Annotated[Path | None, "Keep the speakers that start this file's lines."] = None,
    complete: Annotated[bool, "Keep only the utterances that every file of the folder has."] = False,
    count: Annotated[int | None, "Then keep at most this many utterances."] = None,
    pick: Annotated[Literal["random", "first", "shortest"], "Which ones --count keeps."] = "random",
    seed: Annotated[int, "Seed of the random choice."] = 0,
) -> None:
    """Copy some of a data folder's utterances, sorted as Kaldi sorts them.

    With no options it copies them all.

        dtk subset-data --count=1000 --pick=shortest data/train data/train_short
    """
    whole = data = DataFolder.read(folder)
    if utt_list:
        data = data.subset(_listed(Path(utt_list), set(whole.utt2spk), folder))
    if spk_list:
        data = data.of_speakers(_listed(Path(spk_list), set(whole.spk2utt), folder))
    keys = data.utterances
    if complete:
        tables = [table for table in (whole.text, whole.feats, _with_audio(whole)) if table]
        keys = [key for key in keys if all(key in table for table in tables)]
    if count is not None:
        check_positive(count=count)
        if pick == "random":
            random.Random(seed).shuffle(keys)
        elif pick == "shortest":
            keys.sort(key=relative_durations(data).__getitem__)
        keys = keys[:count]
    if not keys:
        raise DtkError(f"{folder}: no utterance is left")
    data.subset(keys).write(out_folder)
    log.info("kept %d of %d utterances", len(keys), len(whole.utt2spk))


def _listed(path: Path, known: set[str], folder: Path) -> set[str]:
    listed = {line.split()[0] for _, line in numbered_lines(path)}
    if unknown := listed - known:
        log.warning("%s: %d keys, such as %s, are not in %s", path, len(unknown), min(unknown), folder)
    return listed


def _with_audio(data: DataFolder) -> set[str]:
    return {key for key, each in data.whole_or_cut().items() if each.recording in data.wav or not data.wav}
