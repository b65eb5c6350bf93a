import logging
from pathlib import Path

from dtk.core.errors import DtkError
from dtk.io.data import DataFolder

log = logging.getLogger(__name__)


def combine_data(*folders: Path) -> None:
    """Join data folders into a new one, which is named last.

    They may share speakers and recordings, but not utterances. A file that some of them lack is left out.

        dtk combine-data data/train data/dev data/all
    """
    if len(folders) < 2:
        raise DtkError("expected the folders to join, and then the output folder")
    parts = [DataFolder.read(folder) for folder in folders[:-1]]
    whole = DataFolder.combined(parts)
    # Kaldi's combine_data.sh takes the output first, and that habit must not cost anyone a folder.
    if (Path(folders[-1]) / "utt2spk").exists() and DataFolder.read(folders[-1]).utt2spk != whole.utt2spk:
        raise DtkError(f"{folders[-1]}: the output, which is named last, already holds other utterances")
    for name in sorted({name for part in parts for name in part.tables()} - whole.tables().keys()):
        log.warning("left out %s, which does not cover all the folders", name)
    whole.write(folders[-1])
