from dtk.io.data import DataFolder
from dtk.io.lattices import LATTICE
from dtk.io.tables import read_table
from dtk.steps.recognition import Recognition
from dtk.steps.recordings._lexicon import Pronouncing
from dtk.steps.recordings.transcribe import transcribe
from dtk.steps.systems.evaluate import evaluate
from dtk.update.fmllr import FmllrOptions


def test_stress_can_be_stripped(tmp_path):
    (path := tmp_path / "lexicon").write_text("a AH0\n")
    assert [Pronouncing(path, strip).entries()[0].phones for strip in (False, True)] == [("AH0",), ("AH",)]


def test_adaptation_passes_prior_and_speaker_change_the_confidences(home, exp, capsys):
    def said(passes=2, same_speaker=True, tau=300):
        settings = Recognition(adaptation_passes=passes, fmllr=FmllrOptions(fmllr_tau=tau))
        options = {"settings": settings, "same_speaker": same_speaker}
        transcribe(
            exp / "recogniser", *map(test.wav.get, test.spk2utt["test000"]), format="ctm", nj=1, **options
        )
        return capsys.readouterr().out

    test = DataFolder.read(home / "test")
    assert said(passes=1) != said() != said(same_speaker=False)
    assert said(tau=3000) != said()


def test_evaluate_adapts_with_the_given_prior(exp, tmp_path):
    def lattices(tau):
        settings, out = Recognition(fmllr=FmllrOptions(fmllr_tau=tau)), tmp_path / str(tau)
        evaluate(exp / "sat", exp / "data/fit.arpa", exp / "data/held", out, settings=settings)
        return [each.acoustic_cost.tolist() for _, each in read_table(f"scp:{out}/lat.scp", LATTICE)]

    assert lattices(300) != lattices(3000)
