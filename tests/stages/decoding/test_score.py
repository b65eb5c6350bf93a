from pathlib import Path

import pytest

from dtk.core.errors import DtkError
from dtk.io.codecs import INTS
from dtk.io.tables import write_table
from dtk.stages.decoding.compare_systems import compare_systems
from dtk.stages.decoding.score import score


@pytest.fixture
def scored(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("ref").write_text("a red blue\nb voil\u00e0\n")
    Path("hyp").write_text("a blue green\nb voil\u00e0\n")

    def run(*names, command=score, **options):
        command(*names, **options)
        return capsys.readouterr().out.splitlines()

    return run


def test_the_summary_and_the_alignments_agree(scored):
    assert scored("ref", "hyp", alignments="details")[:3] == [
        "%WER 66.67 [ 2 / 3, 1 ins, 1 del, 0 sub ]",
        "%SER 50.00 [ 1 / 2 ]",
        "Scored 2 sentences, 0 not present in hyp.",
    ]
    lines = Path("details").read_text().splitlines()
    assert lines[:3] == ["a ref red blue ***", "a hyp *** blue green", "a op  D   C    I"]


def test_every_form_of_the_hypotheses_scores_alike(scored, caplog):
    expected = scored("ref", "hyp")
    Path("saved").write_bytes("\ufeffb\tvoila\u0300 \r\n\r\na  blue\tgreen".encode())
    assert scored("ref", "saved") == scored("ark:ref", "ark,t:saved") == expected
    Path("words.txt").write_text("<eps> 0\nblue 1\ngreen 2\nvoil\u00e0 3\n")
    for wspecifier, name in (("ark:ids", "ark:ids"), ("ark,t:ids", "ark:ids"), ("ark,t:ids", "ids")):
        write_table(wspecifier, INTS, [("a", [1, 2]), ("b", [3])])
        assert scored("ref", name, words="words.txt") == expected
    assert scored("ref", "ids") != expected and "--words" in caplog.text
    with pytest.raises(DtkError, match="a: blue is not an id"):
        scored("ref", "hyp", words="words.txt")


def test_a_missing_hypothesis_is_deletions_and_is_said(scored, caplog):
    Path("hyp").write_text("b voil\u00e0\n")
    assert scored("ref", "hyp")[0].startswith("%WER 66.67 [ 2 / 3, 0 ins, 2 del, 0 sub ]")
    assert "for a: counted as deletions" in caplog.text
    assert scored("ref", "hyp", mode="present")[0].startswith("%WER 0.00 [ 0 / 1,")
    with pytest.raises(DtkError, match="no hypothesis"):
        scored("ref", "hyp", mode="strict")


def test_unrelated_or_empty_files_are_refused(scored):
    Path("other").write_text("a,red blue\n")
    Path("empty").write_text("")
    for names, message in ((("ref", "other"), "no key is in"), (("empty", "hyp"), "no reference words")):
        with pytest.raises(DtkError, match=message):
            scored(*names)
    with pytest.raises(DtkError, match="no hypothesis"):
        scored("ref", "empty", mode="present")


def test_comparing_systems(scored):
    lines = scored("ref", "hyp", "ref", command=compare_systems)
    assert lines[2] == "Relative gain: 100.00% (95% interval 0.00 to 100.00)"
    assert "within the noise" in lines[4]
