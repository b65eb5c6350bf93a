"""train-lm, perplexity and compile-lm."""

import math

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.graph.arpa import read_arpa
from dtk.graph.ngram import measure_perplexity
from dtk.graph.ngram_training import NgramSettings
from dtk.io.fst import read_graph
from dtk.stages.graphs.compile_lm import compile_lm
from dtk.stages.graphs.perplexity import perplexity
from dtk.stages.graphs.train_lm import train_lm

WORDS = ["<eps>", "<UNK>", *"abcdef", "#0", "<s>", "</s>"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A lang folder, and a text that also uses the word g."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.txt").write_text("".join(f"{word} {number}\n" for number, word in enumerate(WORDS)))
    (tmp_path / "oov.txt").write_text("<UNK>\n")
    lines = (f"u{number} {' '.join(words)}\n" for number, words in enumerate(sentences(0, "abcdeg")))
    (tmp_path / "text").write_text("".join(lines))
    return tmp_path


def sentences(seed, vocabulary):
    rng = np.random.default_rng(seed)
    return [list(rng.choice(list(vocabulary), rng.integers(6))) for _ in range(40)]


def cost_of(graph, words):
    """Follows a back-off arc only where the word has no arc of its own."""
    state, total = graph.start, 0.0
    for label in [*map(WORDS.index, words), None]:
        while label or np.isinf(graph.final[state]):
            arcs = {graph.ilabel[arc]: arc for arc in range(graph.offsets[state], graph.offsets[state + 1])}
            arc = arcs[label if label in arcs else WORDS.index("#0")]
            state, total = graph.dest[arc], total + graph.cost[arc]
            assert graph.olabel[arc] == (label if label in arcs else 0)
            if label in arcs:
                break
    return total + graph.final[state]


@pytest.mark.parametrize("settings", [*map(NgramSettings, range(5)), NgramSettings(3, prune=0.003)])
def test_the_grammar_scores_sentences_as_the_model_does(folder, settings, caplog):
    train_lm("text", "lm", settings=settings)
    compile_lm(folder, "lm", "G.fst")
    assert "dropped 1 words of lm that the lang lacks: g" in caplog.text
    graph, model = read_graph("G.fst"), read_arpa("lm")
    for words in sentences(1, "abcde"):
        expected = -math.log(10) * measure_perplexity(model, [words]).log_prob
        assert cost_of(graph, words) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_grammar_scores_sentences_as_kaldis_does(folder, kaldi, order):
    train_lm("text", "lm", settings=NgramSettings(order))
    compile_lm(folder, "lm", "G.fst")
    kaldi("arpa2fst --disambig-symbol=#0 --read-symbol-table=words.txt lm theirs.fst")
    kaldi("fstisstochastic --delta=10 G.fst")
    ours, theirs = read_graph("G.fst"), read_graph("theirs.fst")
    assert ours.num_states <= theirs.num_states
    for words in sentences(1, "abcde"):
        assert cost_of(ours, words) == pytest.approx(cost_of(theirs, words), abs=1e-4)


def test_a_lexicon_or_lang_adds_its_words(folder, caplog):
    (folder / "lexicon").write_text("z Z IY\nz(2) Z EH D\n")
    train_lm("text", "lm", lexicon=folder / "lexicon")
    assert read_arpa("lm").words == [*"abcdegz"]
    train_lm("text", "lm", lang=folder)
    assert read_arpa("lm").words == ["<UNK>", *"abcdef"]
    assert "became <UNK>: g" in caplog.text


def test_text_without_keys_or_with_sentence_marks(folder, dtk):
    (folder / "plain").write_bytes("<s> a b </s>\r\n\r\na\tc\r\n".encode("utf-8-sig"))
    dtk("train-lm", "--keyed=false", "--order=0", "plain", "lm.gz")
    assert dtk("perplexity", "--keyed=false", "lm.gz", "plain").stdout.startswith(
        "perplexity 4.00 [ 2 sentences, 4 words, 0 unknown"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("u a\nu b", "bad:2: duplicate key"),
        ("u a </s> <s> b", "bad:1: .* inside"),
        ("yes\nno", "--keyed=false"),
    ],
)
def test_a_bad_text_is_refused(folder, text, message):
    (folder / "bad").write_text(text)
    with pytest.raises(DtkError, match=message):
        train_lm("bad", "lm")
    assert not (folder / "lm").exists()


def test_a_model_in_another_case_is_refused(folder):
    (folder / "upper").write_text("u A B <UNK>\n")
    train_lm("upper", "lm")
    with pytest.raises(DtkError, match="does their case differ"):
        compile_lm(folder, "lm", "G.fst")


def test_the_bigram_of_speechocean762_equals_the_reference(folder, shared):
    corpus, reference = shared / "corpora/speechocean762", str(shared / "kaldi/speechocean762/lm.arpa.gz")
    text, lexicon, test = (
        str(corpus / "train/text"),
        corpus / "resource/lexicon.txt",
        str(corpus / "test/text"),
    )
    train_lm(text, "backoff", settings=NgramSettings(2, interpolate=False), lexicon=lexicon)
    assert read_arpa("backoff").log_probs == pytest.approx(read_arpa(reference).log_probs, abs=1e-4)
    train_lm(text, "default", settings=NgramSettings(2), lexicon=lexicon)
    assert perplexity("default", test).value <= perplexity(reference, test).value
