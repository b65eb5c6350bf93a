import numpy as np

from dtk.scoring.errors import Errors, compare


def random_transcripts(seed):
    random = np.random.default_rng(seed)
    return {f"u{index:03}": random.choice(list("abc"), random.integers(8)).tolist() for index in range(500)}


def test_alignments_add_up_to_the_counts():
    references, hypotheses = random_transcripts(0), random_transcripts(1)
    comparison = compare(references, hypotheses)
    for key, counts in comparison.utterances.items():
        pairs = comparison.alignment(key)
        said, heard = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        assert (list(filter(None, said)), list(filter(None, heard))) == (references[key], hypotheses[key])
        swapped = sum(None not in pair and pair[0] != pair[1] for pair in pairs)
        assert counts == Errors(said.count(None), heard.count(None), swapped, len(references[key]))


def test_the_breakdown_equals_kaldis(kaldi, dtk, tmp_path):
    references, hypotheses = random_transcripts(0), random_transcripts(1)
    for kept in (500, 490):
        for name, table in (("ref", references.items()), ("hyp", list(hypotheses.items())[:kept])):
            (tmp_path / name).write_text("".join(f"{key} {' '.join(words)}\n" for key, words in table))
        for mode in ("all", "present"):
            theirs = kaldi(f"compute-wer --text --mode={mode} ark:ref ark:hyp", cwd=tmp_path).stdout
            assert dtk("score", f"--mode={mode}", "ref", "hyp", cwd=tmp_path).stdout.startswith(theirs)


def test_missing_unexpected_and_characters():
    comparison = compare({"a": ["red", "blue"], "b": ["no"]}, {"a": ["redblue"], "z": ["x"]})
    assert (comparison.missing, comparison.unexpected, comparison.wrong_sentences) == (["b"], ["z"], 2)
    assert comparison.overall == Errors(0, 2, 1, 3)
    assert comparison.by_character().overall == Errors(0, 2, 0, 9)
