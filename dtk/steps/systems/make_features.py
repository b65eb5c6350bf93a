from pathlib import Path

from dtk.core.errors import DtkError
from dtk.feat.options import CORPUS_MFCC, MfccOptions
from dtk.io.data import PERTURBATION
from dtk.io.text import read_script, write_keyed
from dtk.stages.data.validate_data import validate_data
from dtk.stages.features._extraction import Sources
from dtk.stages.features.compute_mfcc import compute_mfcc
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment


def make_features(data: Path, *, options: MfccOptions = CORPUS_MFCC, cluster: Cluster = Cluster()) -> None:
    """Check a data folder and compute its MFCCs, listed in DATA/feats.scp.

    Audio of any rate or number of channels is mixed down and resampled. The archives go in DATA/mfcc.

        dtk make-features --sample-frequency=8000 data/train
    """
    data = Path(data).absolute()
    if not (data / "wav.scp").exists():
        raise DtkError(f"{data}: no wav.scp, so there is no audio to compute features from")
    validate_data(data, no_text=True, no_feats=True)

    def if_present(name: str) -> Path | None:
        return data / name if (data / name).exists() and (data / name).stat().st_size else None

    sources = Sources(segments=if_present("segments"), perturbation=if_present(PERTURBATION))
    with Experiment(data / "mfcc", cluster) as run:
        wav = data / "wav.scp"
        if sources.perturbation and not sources.segments:  # Copies that are side by side are decoded once.
            by_audio = dict(sorted(read_script(wav).items(), key=lambda entry: entry[1]))
            wav = run.write("wav.scp", lambda path: write_keyed(path, by_audio))
        run.table("feats", compute_mfcc, f"scp:{wav}", options=options, sources=sources)
        write_keyed(data / "feats.scp", dict(sorted(read_script(run.folder / "feats.scp").items())))
