import numpy as np

from dtk.corpus.rough import rough_word_frames


def test_words_are_found_with_no_model():
    rng = np.random.default_rng(1)
    means = {name: np.append(4 if name in "aeiou" else 2, rng.normal(size=7)) for name in "aeioubdgkmnst"}
    words = [list(rng.choice(list(means), rng.integers(2, 7))) for _ in range(400)]
    frames, starts = [], []
    for word in words:
        frames += [np.append(-2, np.zeros(7))] * int(rng.choice([0, 0, 50]))
        starts.append(len(frames))
        frames += [means[phone] for phone in word for _ in range(rng.integers(5, 14))]
    feats = (frames + 0.5 * rng.normal(size=(len(frames), 8))).astype(np.float32)
    [found] = rough_word_frames([(feats, feats[:, 0], words)])
    assert np.mean(abs(found[:, 0] - starts) <= 10) > 0.9
