import gzip
import unicodedata

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.graph.arpa import read_arpa, write_arpa
from dtk.graph.grammar import grammar_graph

ARPA = r"""\data\
ngram 1=4
ngram 2=2

\1-grams:
-0.5 </s>
-99 <s> -0.25
-0.75 a -0.125
-1 voilà

\2-grams:
-0.25 <s> a
-0.5 a voilà

\end\
"""
FORMS = {
    "clean": ARPA.encode(),
    "windows": ARPA.replace("\n", "\r\n").encode("utf-8-sig"),
    "tabs and blank lines": ARPA.replace(" ", "\t").replace("\n", " \n\n").encode(),
    "decomposed": unicodedata.normalize("NFD", ARPA).encode(),
    "gzip": gzip.compress(ARPA.encode()),
    "prose": f"It starts at \\data\\\nngram 1=nr\n\\1-grams:\n{ARPA}The end.".encode(),
    "spaced counts": ARPA.replace("=", " =  ").encode(),
}


def read(tmp_path, content):
    (tmp_path / "my lm").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_arpa(tmp_path / "my lm")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_model(tmp_path, form):
    model = read(tmp_path, FORMS[form])
    assert (model.order, model.words, len(model.log_probs)) == (2, ["a", "voilà"], 6)
    assert (model.log_prob(("a", "voilà")), model.log_prob(("a", "a"))) == (-0.5, -0.875)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "not an ARPA"),
        ("\\end\\", "", "cut short"),
        ("ngram 2=2", "", ":11: .* not a section"),
        ("ngram 2=2", "bigrams", ":3: expected 'ngram"),
        ("-0.75", "-0,75", ":8: '-0,75' is not a log probability"),
        ("-0.75", "0.75", ":8: '0.75' is not a log probability"),
        ("-0.125", "nan", ":8: 'nan' is not a back-off"),
        ("<s> a", "a", ":12: expected a log probability, 2 word"),
        ("<s> a", "a voilà", ":13: .* twice"),
        ("</s>", "b", "no sentence could end"),
    ],
)
def test_faults_are_named(tmp_path, old, new, message):
    with pytest.raises(DtkError, match=f"my lm.*{message}"):
        read(tmp_path, ARPA.replace(old, new))


def test_a_wrong_count_is_reported(tmp_path, caplog):
    read(tmp_path, ARPA.replace("2=2", "2=3"))
    assert "promises 3 2-grams, but there are 2" in caplog.text


def test_a_missing_history_gets_its_backed_off_probability(tmp_path):
    text = ARPA.replace("2=2", "2=2\nngram 3=1").replace("\\end", "\\3-grams:\n-0.1 a a a\n\\end")
    assert read(tmp_path, text).log_probs["a", "a"] == -0.875


@pytest.mark.parametrize("name", ["lm.arpa", "lm.arpa.gz"])
def test_round_trip(tmp_path, name):
    model = read(tmp_path, ARPA)
    write_arpa(tmp_path / name, model)
    again = read_arpa(tmp_path / name)
    assert (again.log_probs, again.backoffs) == (model.log_probs, model.backoffs)


def test_damaged_files_give_an_error_or_a_sound_graph(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(300):
        words = ARPA.replace("\n", " \n ").split(" ")
        words[rng.integers(len(words))] = rng.choice([*words, "-inf", "inf", "1e99", ""])
        try:
            graph = grammar_graph(read(tmp_path, " ".join(words)), {"a": 1, "voilà": 2}, 3)
        except DtkError:
            refused += 1
        else:
            assert np.isfinite(graph.cost).all() and (graph.dest < graph.num_states).all()
    assert 0 < refused < 300
