import re
from xml.etree import ElementTree

import pytest

from dtk.core.errors import DtkError
from dtk.stages.inspection.report import report
from dtk.steps.systems.tabulate import tabulate

ODD = "<b>$(x)'\"&</b>"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def decoded(folder, wrong, said="red blue", heard="red green"):
    put(folder / "ref.txt", "".join(f"u{number} {said}\n" for number in range(40)))
    put(
        folder / "hyp.txt",
        "".join(f"u{number} {heard if number < wrong else said}\n" for number in range(40)),
    )


def page_of(folder, **options):
    report(folder, **options)
    html = (folder / "report.html").read_text()
    return ElementTree.fromstring(re.sub("<meta [^>]*>", "", html))


def words(element):
    return "".join(element.itertext())


def rows(page, section):
    return [list(map(words, row)) for row in page.findall(f".//section[@id='{section}']//tr[td]")]


@pytest.fixture
def exp(tmp_path):
    folder = tmp_path / "exp"
    for name, wrong in ("mono", 20), ("mono_mmi", 4), ("mono_mce", 19), ("mono_bad", 36):
        decoded(folder / name / "test", wrong)
    put(folder / "mono_mmi/iterations.tsv", "iteration\tobjective\n0\t-2\n1\t-1\n")
    put(
        folder / "tuning/mono_mmi/iterations.tsv",
        "iteration\tobjective\tpercent\n0\t-2\t9\n1\t-1\t7\n2\t0\t8\n",
    )
    put(folder / "tuning/mono_mmi/selection.json", '{"criterion": "mmi", "iteration": 1}')
    for name in "mono", "mono/test":
        put(
            folder / name / "times.tsv",
            "stage\twall\tcpu\ttask\nalign\t1\t2\ta\nlatgen\t4\t8\tb\ncopy\t0\t0\tc\n",
        )
    names = {name: name for name in ("mono", "mono_mmi", "mono_mce", "mono_bad")} | {"final": "mono_mmi"}
    tabulate(folder / "results.tsv", *(f"{name}={folder / of / 'test'}" for name, of in names.items()))
    return folder


def test_systems_agree_with_tabulate_after_a_move(capsys, exp):
    printed = capsys.readouterr().out.splitlines()
    table = rows(page_of(exp.rename(exp.with_name("moved"))), "systems")
    assert [" ".join(row[:5]) for row in table] == [" ".join(line.split()[:7]) for line in printed[1:]]
    assert table[1][:4] + table[1][6:8] == ["mono_mmi", "4", "80", "5.00", "mono", "80.0%"]
    assert [row[-1] for row in table] == ["", "better", "within the noise", "worse", "repeats mono_mmi"]


def test_curves_and_times(exp):
    page = page_of(exp)
    objective, held_out = page.findall(".//section[@id='training']//{*}svg")
    assert [len(curve.get("points").split()) for curve in objective.findall("{*}polyline")] == [3, 2]
    assert "tuning run: 7 at 1" in words(held_out) and "Iteration 1 was kept" in words(page)
    assert [row[:4] for row in rows(page, "time")] == [
        ["latgen", "2", "8.0", "16.0"],
        ["align", "2", "2.0", "4.0"],
        ["mono", "2", "5.0", "10.0"],
        ["mono/test", "2", "5.0", "10.0"],
    ]


def test_the_page_needs_nothing_else(exp):
    for element in page_of(exp).iter():
        assert element.tag not in ("script", "link", "img") and element.get("href", "#").startswith("#")
    assert not re.search(r"url\(|@import", (exp / "report.html").read_text())


def test_errors_are_those_that_score_counts(tmp_path):
    put(tmp_path / "a/test/ref.txt", "u1 red blue\nu2 one two three\nu3 fine\nu4 cat\n")
    put(tmp_path / "a/test/hyp.txt", "u1 blue green\nu3 fine\nu4 hat\n")
    page = page_of(tmp_path)
    assert "1 substituted, 4 deleted and 1 inserted" in words(page) and "1 of the utterances" in words(page)
    assert ["cat", "hat", "1"] in rows(page, "errors") and ["green", "1"] in rows(page, "errors")
    worst = page.findall(".//div[@class='utterance']")
    assert [each.find(".//b").text for each in worst] == ["u2", "u1", "u4"]
    assert list(map(words, worst[1].iter("span"))) == ["red\u2013", "blueblue", "\u2013green"]
    assert len(page_of(tmp_path, top=1).findall(".//div[@class='utterance']")) == 1


def test_users_text_stays_text(tmp_path):
    name = "<i>&'\""
    decoded(tmp_path / name / "test", 3, said=ODD, heard="</td><script>")
    put(tmp_path / name / "iterations.tsv", "iteration\tobjective\n0\t1\n")
    page = page_of(tmp_path)
    assert rows(page, "systems")[0][0] == name and rows(page, "errors") == [[ODD, "</td><script>", "3"]]
    assert page.find(".//script") is None and page.find(".//i") is None


def test_half_finished(exp):
    decoded(exp / "tri/test", 1)
    put(exp / "sat/test/ref.txt", "u1 red\n")
    decoded(exp / "mono/test", 10)
    table = {row[0]: row[1] for row in rows(page_of(exp), "systems")}
    assert table["tri"] == "1" and table["mono"] == "10" and "sat" not in table


def test_only_tuning_so_far(tmp_path):
    decoded(tmp_path / "lda/held", 2)
    decoded(tmp_path / "tuning/mono/held", 8)
    page = page_of(tmp_path)
    assert "No system has been tested yet" in words(page)
    assert [row[:2] for row in rows(page, "systems")] == [["mono", "8"], ["lda", "2"]]


def test_classifiers_before_and_after_they_are_tabulated(tmp_path):
    decoded(tmp_path / "diag", 12, said="six", heard="two")
    decoded(tmp_path / "diag_mmi", 2, said="six", heard="two")
    before = page_of(tmp_path)
    tabulate(tmp_path / "results.tsv", *(f"{name}={tmp_path / name}" for name in ("diag", "diag_mmi")))
    assert words(page_of(tmp_path)) == words(before) and rows(before, "systems")[1][-1] == "better"
    assert rows(before, "errors") == [["six", "two", "12"], ["six", "two", "2"]]


def test_a_table_without_transcripts(tmp_path):
    put(
        tmp_path / "results.tsv",
        "system\terrors\ttotal\tpercent\nml\t30\t300\t10\nmmi\t0\t300\t0\nw\t9\t3\t300\n",
    )
    assert [row[3:5] for row in rows(page_of(tmp_path), "systems")] == [
        ["10.00", "7.1 to 13.9"],
        ["0.00", "0.0 to 1.3"],
        ["300.00", ""],
    ]


def test_other_references_are_not_compared(exp):
    decoded(exp / "mono_mmi/test", 4, said="other words")
    assert rows(page_of(exp), "systems")[1][6:] == [""] * 4


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "mono/times.tsv",
            "stage\twall\tcpu\nalign\tslow\t1\n",
            "times.tsv:2: 'slow' under wall is not a number",
        ),
        ("mono_mmi/iterations.tsv", "iteration\tobjective\n0\n", "iterations.tsv:2: 1 cells under 2"),
        ("results.tsv", "system,errors,total\n", "results.tsv: expected tab-separated headings"),
        ("results.tsv", "system\terrors\ttotal\na\tnan\t1\n", "must be counts"),
        ("mono/test/score.json", "[]", "score.json: expected a JSON object"),
        ("mono/test/ref.txt", "", "ref.txt: there is nothing to score"),
    ],
)
def test_a_damaged_file_is_named_and_left_out(exp, caplog, name, content, cause):
    put(exp / name, content)
    assert cause in words(page_of(exp).find(".//section[@id='left-out']")) and cause in caplog.text


def test_command(dtk, exp, tmp_path):
    dtk("report", f"--output={tmp_path / 'other.html'}", exp)
    assert "mono_mmi" in (tmp_path / "other.html").read_text() and not (exp / "report.html").exists()
    (tmp_path / "empty").mkdir()
    assert "not an experiment" in dtk("report", tmp_path / "empty", fails=True).stderr
    with pytest.raises(DtkError, match="--top"):
        report(exp, top=0)
