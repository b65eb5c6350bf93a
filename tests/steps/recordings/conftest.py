import shutil
from pathlib import Path

import pytest

from dtk.io.data import DataFolder
from dtk.steps.cluster import Cluster
from dtk.steps.recordings._lexicon import Pronouncing
from dtk.steps.recordings.train_recogniser import train_recogniser
from dtk.steps.systems.synthesise_corpus import CorpusSize, synthesise_corpus


@pytest.fixture(scope="session")
def home(tmp_path_factory) -> Path:
    """lexicon.txt, the data folders train and test, and the training speakers as `recordings`."""
    home = tmp_path_factory.mktemp("home")
    synthesise_corpus(home, size=CorpusSize(speakers=6, utterances=14), snr=25)
    data = DataFolder.read(home / "train")
    for name, keys in zip(("anna", "bo b", "cé", "d", "e", "f"), data.spk2utt.values()):
        (folder := home / "recordings" / name).mkdir(parents=True)
        for number, key in enumerate(keys, 1):
            shutil.copy(data.wav[key], folder / f"{number}.wav")
            (folder / f"{number}.txt").write_text(data.text[key].capitalize().replace(" ", ", ", 1) + ".")
    return home


@pytest.fixture(scope="session")
def exp(home) -> Path:
    """mono, tri, lda, sat, sat_disc and recogniser."""
    words = Pronouncing(home / "lexicon.txt")
    train_recogniser(
        home / "recordings", home / "trained", pronouncing=words, lm_order=1, cluster=Cluster(nj=1)
    )
    return home / "trained"
