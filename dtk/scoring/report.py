"""Scores as lines of text."""

from collections.abc import Iterator

from dtk.scoring.bootstrap import error_interval, paired_gain
from dtk.scoring.errors import Comparison, kind_of

_GAP = "***"


def summary_lines(comparison: Comparison) -> list[str]:
    """Kaldi's compute-wer, then the character error rate and the interval."""
    interval = error_interval(comparison)
    wrong, sentences, missing = (
        comparison.wrong_sentences,
        len(comparison.utterances),
        len(comparison.missing),
    )
    return [
        comparison.overall.line() + (" [PARTIAL]" if missing else ""),
        f"%SER {100 * wrong / sentences:.2f} [ {wrong} / {sentences} ]",
        f"Scored {sentences} sentences, {missing} not present in hyp.",
        comparison.by_character().overall.line("CER"),
        f"95% interval of the WER: {interval.low:.2f} to {interval.high:.2f}",
    ]


def gain_lines(baseline: Comparison, system: Comparison) -> list[str]:
    gain = paired_gain(baseline, system)
    absolute, relative, verdict = gain.absolute, gain.relative, gain.verdict
    return [
        f"Baseline: {baseline.overall.line()}",
        f"System:   {system.overall.line()}",
        f"Relative gain: {relative.value:.2f}% (95% interval {relative.low:.2f} to {relative.high:.2f})",
        f"Absolute gain: {absolute.value:.2f} (95% interval {absolute.low:.2f} to {absolute.high:.2f})",
        f"The system is {verdict}: it makes fewer errors on {gain.probability:.1%} of resampled test sets.",
    ]


def alignment_lines(comparison: Comparison) -> Iterator[str]:
    """Each utterance's reference, hypothesis and operations (Correct, Sub, Ins, Del), in columns."""
    for key in comparison.utterances:
        columns = [
            (said or _GAP, heard or _GAP, kind_of((said, heard))[0].upper())
            for said, heard in comparison.alignment(key)
        ]
        for row, label in enumerate(("ref", "hyp", "op ")):
            cells = (column[row].ljust(max(map(len, column))) for column in columns)
            yield " ".join((key, label, *cells)).rstrip()
