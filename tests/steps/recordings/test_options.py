from dtk.io.data import DataFolder
from dtk.steps.recognition import Recognition
from dtk.steps.recordings._lexicon import Pronouncing
from dtk.steps.recordings.transcribe import transcribe


def test_stress_can_be_stripped(tmp_path):
    (path := tmp_path / "lexicon").write_text("a AH0\n")
    assert [Pronouncing(path, strip).entries()[0].phones for strip in (False, True)] == [("AH0",), ("AH",)]


def test_adaptation_passes_and_the_speaker_change_the_confidences(home, exp, capsys):
    def said(passes=2, same_speaker=True):
        options = {"settings": Recognition(adaptation_passes=passes), "same_speaker": same_speaker}
        transcribe(
            exp / "recogniser", *map(test.wav.get, test.spk2utt["test000"]), format="ctm", nj=1, **options
        )
        return capsys.readouterr().out

    test = DataFolder.read(home / "test")
    assert said(passes=1) != said() != said(same_speaker=False)
