from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError
from dtk.io.data import DataFolder
from dtk.io.sharding import divide
from dtk.stages.data._durations import relative_durations

_MAX_PARTS = 100_000


def split_data(
    folder: Path,
    count: int,
    out_folder: Path,
    *,
    per_utt: Annotated[bool, "Let a speaker's utterances go to different parts."] = False,
) -> None:
    """Split a data folder into parts of about equal duration, named 1 to COUNT.

    Speakers stay whole, so some parts may be empty. This is for Kaldi's scripts: dtk's commands take --shard.

        dtk split-data data/train 4 data/train/split4
    """
    if not 1 <= count <= _MAX_PARTS:
        raise DtkError(f"the number of parts must be from 1 to {_MAX_PARTS:,}, not {count}")
    data = DataFolder.read(folder)
    parts: dict[int, list[str]] = {index: [] for index in range(1, count + 1)}
    for key, index in divide(relative_durations(data), count, None if per_utt else data.utt2spk).items():
        parts[index].append(key)
    names = list(data.tables())
    for index, keys in parts.items():
        data.subset(keys).write(Path(out_folder) / str(index), even_empty=names)
