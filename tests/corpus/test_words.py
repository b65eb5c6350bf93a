import random

import pytest

from dtk.corpus.pronouncer import Pronouncer
from dtk.corpus.words import folded, words_in
from dtk.graph.dictionary import Entry


@pytest.mark.parametrize(
    "typed, words",
    [
        ("“Well—it\u2019s 3.5, isn't it?”", "Well it's 3.5 isn't it"),
        ("call-forward...on 'busy' (soon)", "call forward on busy soon"),
        ("press # or *, 50%", "press # or * 50 %"),
        ("<s> [door slams] yes </s>", "[door_slams] yes"),
        ("voila\u0300, co\u00adop", "voilà coop"),
        ("नमस्ते दुनिया। Привет!", "नमस्ते दुनिया Привет"),
        ("你好。", "你 好"),
        ("- ... !", ""),
    ],
)
def test_typed_text_becomes_words(typed, words):
    assert words_in(typed) == words.split()


def test_listed_words_stay_whole():
    vocabulary = {"x-ray", "'em", "a.m.", "你好"}
    assert words_in("X-ray 'em, 9 a.m. 你好吗", vocabulary) == ["X-ray", "'em", "9", "a.m.", "你好", "吗"]


def phones(pronouncer, word):
    return [" ".join(entry.phones) for entry in pronouncer.entries([folded(word)])]


def test_spelling():
    assert phones(Pronouncer(), "It's") == ["i t s"]
    assert phones(Pronouncer(), "#") == ["hasha hashb hashc"]
    assert phones(Pronouncer(), "[cough]") == ["SPN", "SIL"]
    assert len(phones(Pronouncer(), "한")[0].split()) == 3
    assert phones(Pronouncer(phones=set("caf")), "çafé") == ["c a f SPN"]


def test_missing_words_follow_the_rules_of_the_lexicon():
    sounds = {"sh": "SH", "x": "K S", "ce": "S EH", "ca": "K AA", "o": "OW", "t": "T", "s": "S", "ee": "IY"}
    rng = random.Random(0)
    parts = [rng.choices(list(sounds), k=rng.randint(2, 5)) for _ in range(600)]
    said = {"".join(each): " ".join(map(sounds.get, each)) for each in parts}
    unseen = list(said)[:40]
    pronouncer = Pronouncer(Entry(w.upper(), tuple(p.split())) for w, p in said.items() if w not in unseen)
    assert sum(phones(pronouncer, word) == [said[word]] for word in unseen) >= 38
