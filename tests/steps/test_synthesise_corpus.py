import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.io.audio import read_audio
from dtk.io.data import DataFolder
from dtk.io.text import read_keyed
from dtk.steps.systems.synthesise_corpus import CorpusSize, synthesise_corpus


def first_recording(folder, **options):
    synthesise_corpus(folder, size=CorpusSize(1, 1), **options)
    return read_audio(folder / "wav/train000-000.wav").samples.ravel()


def test_the_corpus_is_whole_and_its_test_speakers_are_new(tmp_path):
    synthesise_corpus(tmp_path, size=CorpusSize(4, 3))
    train, test = (DataFolder.read(tmp_path / part) for part in ("train", "test"))
    assert (len(train.wav), len(test.wav)) == (12, 6)
    assert not train.spk2utt.keys() & test.spk2utt.keys()
    assert not set(train.text.values()) & set(test.text.values())
    assert set(" ".join(train.text.values()).split()) <= read_keyed(tmp_path / "lexicon.txt").keys()


def test_the_seed_and_the_noise_decide_the_audio(tmp_path):
    samples = first_recording(tmp_path)
    assert np.array_equal(samples, first_recording(tmp_path))
    assert not np.array_equal(samples, first_recording(tmp_path, seed=1))
    assert first_recording(tmp_path, snr=60)[:1000].std() < samples[:1000].std() / 30


def test_another_corpus_is_not_overwritten(tmp_path):
    (tmp_path / "lexicon.txt").write_text("mine")
    with pytest.raises(DtkError, match="holds other files"):
        synthesise_corpus(tmp_path)
    assert (tmp_path / "lexicon.txt").read_text() == "mine"
