from pathlib import Path

from dtk.io.data import DataFolder
from dtk.io.files import write_text
from dtk.steps.cluster import Cluster
from dtk.steps.recordings._lexicon import Pronouncing
from dtk.steps.recordings.train_recogniser import train_recogniser
from dtk.steps.systems.evaluate import evaluate
from dtk.steps.systems.make_features import make_features
from dtk.steps.systems.synthesise_corpus import CorpusSize, synthesise_corpus
from dtk.steps.systems.tabulate import tabulate

_SYSTEMS = ("mono", "tri", "tri_disc")


def demo(folder: Path, *, size: CorpusSize = CorpusSize(), cluster: Cluster = Cluster()) -> None:
    """Synthesise a small corpus, train a recogniser on it, and print a table of its errors.

    It needs no download. FOLDER/corpus/wav is then a folder to try align-corpus and transcribe on.

        dtk demo demo && dtk transcribe demo/recogniser demo/corpus/wav/test000-000.wav
    """
    folder, corpus = Path(folder), Path(folder, "corpus")
    synthesise_corpus(corpus, size=size)
    for part in ("train", "test"):
        for key, text in DataFolder.read(corpus / part).text.items():
            write_text(corpus / "wav" / f"{key}.txt", text + "\n")
    words = Pronouncing(corpus / "lexicon.txt")
    train_recogniser(
        corpus / "train", folder, pronouncing=words, system="tri", lm_order=1, held_share=0.2, cluster=cluster
    )
    make_features(corpus / "test", cluster=cluster)
    arpa, weights = folder / "data/all/lm.arpa", folder / "tri_disc/held/score.json"
    for name in _SYSTEMS:
        evaluate(
            folder / name,
            arpa,
            corpus / "test",
            folder / name / "test",
            weights_from=weights,
            cluster=cluster,
        )
    print("Word errors on synthetic test speakers, which say nothing about real speech:")
    tabulate(folder / "results.tsv", *(f"{name}={folder / name / 'test'}" for name in _SYSTEMS))
