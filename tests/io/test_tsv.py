import csv

from dtk.io.tsv import read_tsv, write_tsv


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", "@a", "-x", '"a', "a\tb\nc", "$(x)", "-1", -2.5e-09, 12345678]
    write_tsv(tmp_path / "a.tsv", [("value",), *zip(cells)])
    expected = ["'=1+1", "'@a", "'-x", "'\"a", "a b c", "$(x)", "-1", "-2.5e-09", "12345678"]
    assert [row["value"] for row in read_tsv(tmp_path / "a.tsv")] == expected
    lines = (tmp_path / "a.tsv").read_text().splitlines()
    assert [cell for (cell,) in csv.reader(lines[1:], delimiter="\t")] == expected
