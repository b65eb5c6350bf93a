import unicodedata

import pytest

from dtk.core.errors import DtkError
from dtk.graph.dictionary import Entry, Odds, read_dictionary, without_stress

CLEAN = [Entry("a", ("AH0",)), Entry("a", ("EY1",)), Entry("voilà", ("V", "AA2"))]


def read(tmp_path, text):
    (path := tmp_path / "my lexicon").write_bytes(text.encode())
    return read_dictionary(path)


@pytest.mark.parametrize(
    "text",
    [
        "a AH0\na EY1\nvoilà V AA2",
        "\ufeffa\tAH0\r\n\r\na\tEY1\r\nvoilà\tV AA2\r\n",
        unicodedata.normalize("NFD", "a AH0\na EY1\nvoilà V AA2\n"),
        ";;; CMUdict\na  AH0\na(2)  EY1\nvoilà V AA2 # foreign, french\n",
        "a 1.0 AH0\na 1 EY1\nvoilà 1,0 V AA2\n",
        "a 1 AH0\na 1 EY1\nvoilà 1 V AA2\n",
        "Word\tPronunciation\n<s> SIL\na AH0\na EY1\nvoilà V AA2\n",
    ],
)
def test_forms_of_one_lexicon(tmp_path, text):
    assert read(tmp_path, text) == CLEAN


def test_columns_digits_and_odd_words(tmp_path):
    assert read(tmp_path, "a\t0.99\t0.2\t1.5\t0.9\tə\nb\tb i\n") == [
        Entry("a", ("ə",), Odds(0.99, 0.2, 1.5, 0.9)),
        Entry("b", ("b", "i")),
    ]
    assert [entry.phones for entry in read(tmp_path, "eux 2\nun 1 n\n")] == [("2",), ("1", "n")]
    words = ["#HASH", "(2)", "$(x)", '"quote', ";SEMI"]
    assert [entry.word for entry in read(tmp_path, "".join(f"{word} K\n" for word in words))] == words


def test_stress_marks_go_but_digit_phones_stay():
    assert without_stress([Entry("a", ("AH0", "\u02c8e", "\u02cc", "2"))])[0].phones == ("AH", "e", "2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no words"),
        ("a A\nb\n", ":2: b has 0 phones"),
        ("a 1.5 A\n", ":1: the probabilities"),
        ("a 0.5 A\nb NaN B\n", ":2: the probability of b is NaN"),
        ("a 0.5 0.5 A\n", ":1: 0.5 cannot be a phone"),
        ("a A #1\n", "#1 cannot be a phone"),
        ("<eps> A\n", "reserved"),
        ("ab,A B\nba,B A\n", "commas"),
        ('"ab"\t"A B"\n', "quotes"),
        ("a\tA\nb\tB\nnew york\tN Y\n", ":3: the word 'new york' holds a space"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(DtkError, match=message):
        read(tmp_path, text)
