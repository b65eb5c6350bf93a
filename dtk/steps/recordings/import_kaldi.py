from pathlib import Path

from dtk.feat.options import CORPUS_MFCC, MfccOptions
from dtk.steps.recordings._kaldi import convert_experiment


def import_kaldi(lang: Path, experiment: Path, folder: Path, *, options: MfccOptions = CORPUS_MFCC) -> None:
    """Make a model folder from a Kaldi GMM experiment folder, to evaluate, align or transcribe with.

    The options say how its MFCCs were made. Unlike in Kaldi, --use-energy is false unless it is given.

        dtk import-kaldi --config=conf/mfcc.conf data/lang exp/tri3b model
    """
    convert_experiment(Path(lang), Path(experiment), Path(folder), options)
