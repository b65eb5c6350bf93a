import logging
from pathlib import Path

from dtk.steps.cluster import Cluster
from dtk.steps.disc_training import Discrimination
from dtk.steps.recordings._copying import copy_present
from dtk.steps.recordings._kaldi import SCRIPT_FILES, check_apart, convert_experiment
from dtk.steps.selection import Selection
from dtk.steps.systems.train_disc import train_disc

log = logging.getLogger(__name__)


def train_kaldi(
    data: Path,
    lang: Path,
    experiment: Path,
    folder: Path,
    *,
    settings: Discrimination = Discrimination(),
    selection: Selection = Selection(),
    cluster: Cluster = Cluster(),
) -> None:
    """Train a Kaldi GMM system discriminatively: delta, LDA+MLLT or speaker-adapted.

    DATA has Kaldi's feats.scp. FOLDER becomes an experiment that Kaldi decodes with the parent's graph.
    The options are those of train-disc.

        dtk train-kaldi --held-out=data/dev data/train data/lang exp/tri3b exp/tri3b_disc
    """
    experiment, folder = Path(experiment), Path(folder)
    check_apart(experiment, folder)
    convert_experiment(Path(lang), experiment, folder / "parent", None)
    if not (selection.held_out or selection.iteration_from):
        log.warning("without --held-out, final.mdl is the last iteration, which may not be the best")
    copy_present(experiment, SCRIPT_FILES, folder)
    train_disc(data, folder / "parent", folder, settings=settings, selection=selection, cluster=cluster)
