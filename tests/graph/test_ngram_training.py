import itertools
from dataclasses import replace

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.graph.ngram import BEGIN, END, NgramModel, measure_perplexity
from dtk.graph.ngram_training import NgramSettings, prune_ngrams, train_ngrams


def random_text(seed, sentences=300, words=25):
    """Each word favours a few successors, the same for every seed."""
    successors = np.random.default_rng(0).dirichlet(np.full(words, 0.2), words)
    rng, text = np.random.default_rng(seed), []
    for _ in range(sentences):
        path = [rng.integers(words)]
        while rng.random() < 0.8:
            path.append(rng.choice(words, p=successors[path[-1]]))
        text.append([f"w{word}" for word in path])
    return text


TEXT = random_text(1)


def total_after(model, history):
    return sum(10 ** model.log_prob((*history, word)) for word in [*model.words, END])


@pytest.mark.parametrize("order", [0, 1, 2, 3, 4])
@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell"])
@pytest.mark.parametrize(("interpolate", "prune"), [(True, 0), (False, 0), (True, 3e-4)])
def test_every_history_sums_to_one(order, smoothing, interpolate, prune):
    model = train_ngrams(TEXT, NgramSettings(order, smoothing, interpolate, prune))
    for history in [(), ("w1", "w1", "w1"), *list(model.backoffs)[::7]]:
        assert total_after(model, history) == pytest.approx(1)


def test_kneser_ney_by_hand():
    # Bigrams: <s> a and b </s> twice; a b, a c, c b once. So D = 3 / 7, and b follows 2 of the 5 types.
    model = train_ngrams([["a", "b"], ["a", "c", "b"]], NgramSettings(2, "kneser-ney"))
    assert 10 ** model.log_prob(("b",)) == pytest.approx(2 / 5)
    assert 10 ** model.log_prob(("a", "b")) == pytest.approx((1 - 3 / 7) / 2 + 3 / 7 * 2 / 5)
    assert 10 ** model.log_prob(("a", "a")) == pytest.approx(3 / 7 * 1 / 5)


def test_a_tiny_text_gets_witten_bell():
    model = train_ngrams([["a", "b"], ["a", "c", "b"]], NgramSettings(2))
    assert 10 ** model.log_prob(("a", "b")) == pytest.approx((1 + 2 * 2 / 7) / (2 + 2))
    assert train_ngrams(TEXT).log_probs == train_ngrams(TEXT, NgramSettings(smoothing="kneser-ney")).log_probs
    with pytest.raises(DtkError, match="--smoothing=witten-bell"):
        train_ngrams([["a"]], NgramSettings(2, "kneser-ney"))


@pytest.mark.parametrize("interpolate", [True, False])
def test_a_history_that_has_seen_every_word(interpolate):
    model = train_ngrams([["a", "a"], []], NgramSettings(3, interpolate=interpolate, prune=1e-9))
    for history in itertools.product([BEGIN, "a"], ["a"]):
        assert total_after(model, history) == pytest.approx(1)


def test_longer_histories_predict_better():
    values = [
        measure_perplexity(train_ngrams(TEXT, NgramSettings(n)), random_text(2)).value for n in range(3)
    ]
    assert values[0] == pytest.approx(26)
    assert values[0] > values[1] > 1.3 * values[2]


def test_interpolation_changes_the_model():
    assert train_ngrams(TEXT).log_probs != train_ngrams(TEXT, NgramSettings(interpolate=False)).log_probs


def test_pruning_drops_just_the_ngrams_that_cost_less_than_the_threshold():
    model, threshold = train_ngrams(TEXT, NgramSettings(2)), 5e-4
    pruned = prune_ngrams(model, threshold)
    assert 26 < len(pruned.log_probs) < 0.9 * len(model.log_probs)
    for ngram in (each for each in model.log_probs if len(each) == 2 and each[0] != BEGIN):
        history = ngram[:1]
        others = {key: value for key, value in model.log_probs.items() if key != ngram}
        listed = [key for key in others if key[:-1] == history]
        spare, unseen = (1 - sum(10 ** others[key[start:]] for key in listed) for start in (0, 1))
        without = replace(model, log_probs=others, backoffs={history: np.log10(spare / unseen)})
        old, new = (
            np.array([10 ** each.log_prob((*history, word)) for word in [*model.words, END]])
            for each in (model, without)
        )
        entropy = 10 ** model.log_prob(history) * (old * np.log(old / new)).sum()
        assert (ngram in pruned.log_probs) == (np.expm1(entropy) >= threshold)


def test_unknown_words_are_counted_but_not_scored():
    model = NgramModel(2, {("a",): -1.0, (END,): -2.0, (BEGIN, "a"): -0.5}, {})
    result = measure_perplexity(model, [["a", "x", "a"]])
    assert (result.words, result.unknown, result.log_prob) == (3, 1, -3.5)
    assert result.value == pytest.approx(10 ** (3.5 / 3))
