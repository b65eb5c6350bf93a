import pytest

from dtk.graph.ngram_training import NgramSettings
from dtk.stages.data.hold_out import hold_out
from dtk.stages.graphs.prepare_lang import prepare_lang
from dtk.stages.graphs.train_lm import train_lm
from dtk.steps.systems.make_features import make_features
from dtk.steps.systems.synthesise_corpus import CorpusSize, synthesise_corpus
from dtk.steps.systems.train_mono import train_mono


@pytest.fixture(scope="package")
def trained(tmp_path_factory):
    """A small synthetic corpus, with fit/, held/, lang/, lm.arpa and a monophone system in mono/."""
    folder = tmp_path_factory.mktemp("systems")
    synthesise_corpus(folder, size=CorpusSize(12, 10), snr=16.0)
    make_features(folder / "train")
    hold_out(folder / "train", folder / "fit", folder / "held", share=0.25)
    prepare_lang(folder / "lexicon.txt", folder / "lang")
    train_lm(
        str(folder / "fit/text"), str(folder / "lm.arpa"), settings=NgramSettings(1), lang=folder / "lang"
    )
    train_mono(folder / "fit", folder / "lang", folder / "mono", num_iters=12)
    return folder
