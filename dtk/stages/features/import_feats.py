from pathlib import Path

from dtk.io.codecs import FEATURES
from dtk.io.sequences import read_sequences
from dtk.io.spreadsheet import Layout
from dtk.io.tables import write_table


def import_feats(source: Path, feats_wspec: str, *, layout: Layout = Layout()) -> None:
    """Make a feature table from a .npy, .npz or CSV file, or a folder of them.

    Rows are frames. A sequence is named after its file, its member of an .npz file, or its key column.

        dtk import-feats gestures/ ark:feats.ark
        dtk import-feats --key-column=trial --columns=x,y,z sensors.csv ark:feats.ark
    """
    write_table(feats_wspec, FEATURES, read_sequences(Path(source), layout))
