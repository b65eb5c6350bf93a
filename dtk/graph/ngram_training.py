"""Estimates n-gram models from text, and prunes them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log, log10
from typing import Annotated, Literal

from dtk.core.checks import check_not_negative, check_range
from dtk.core.errors import DtkError
from dtk.graph.ngram import BEGIN, END, NEVER, Ngram, NgramModel

MAX_ORDER = 9
_ENOUGH_RARE_NGRAMS = 10  # seen once, and seen twice, to estimate a discount from
_NO_MASS = 1e-9


@dataclass(frozen=True)
class NgramSettings:
    order: Annotated[int, "Words in the longest n-gram; 0 makes all words equally likely."] = 3
    smoothing: Annotated[
        Literal["auto", "kneser-ney", "witten-bell"],
        "auto is Kneser-Ney, unless too few n-grams are rare to estimate its discounts.",
    ] = "auto"
    interpolate: Annotated[bool, "Mix in the lower order for seen n-grams too, not only for unseen."] = True
    prune: Annotated[float, "Drop n-grams whose loss raises perplexity by less than this share."] = 0.0

    def __post_init__(self) -> None:
        check_range(0, MAX_ORDER, order=self.order)
        check_not_negative(prune=self.prune)


def train_ngrams(sentences: Iterable[Sequence[str]], settings: NgramSettings = NgramSettings()) -> NgramModel:
    """The vocabulary is the sentences' words, so the unigrams are not discounted."""
    counts = _count(sentences, max(settings.order, 1))
    discounts = None
    if settings.smoothing != "witten-bell":
        continuations = _continuation_counts(counts)
        enough = _ENOUGH_RARE_NGRAMS if settings.smoothing == "auto" else 1
        if discounts := _discounts(continuations[1:], enough):
            counts = continuations
        elif settings.smoothing == "kneser-ney" and settings.order > 1:
            raise DtkError("Kneser-Ney needs n-grams seen once and twice: use --smoothing=witten-bell")
    unigrams = counts[0] if settings.order else dict.fromkeys(counts[0], 1)
    total = sum(unigrams.values())
    log_probs = {(BEGIN,): NEVER} | {word: log10(count / total) for word, count in unigrams.items()}
    model = NgramModel(len(counts), log_probs, {})
    for level, ngrams in enumerate(counts[1:]):
        for history, members in _by_history(ngrams).items():
            seen = {ngram: ngrams[ngram] for ngram in members}
            shares = _discounted(seen, discounts[level]) if discounts else _witten_bell(seen)
            _add_history(model, history, shares, settings.interpolate)
    return prune_ngrams(model, settings.prune) if settings.prune else model


def _count(sentences: Iterable[Sequence[str]], order: int) -> list[Counter[Ngram]]:
    counts: list[Counter[Ngram]] = [Counter() for _ in range(order)]
    for sentence in sentences:
        words = (BEGIN, *sentence, END)
        for level, counter in enumerate(counts):
            counter.update(zip(*(words[start:] for start in range(level + 1))))
    del counts[0][BEGIN,]
    return counts


def _continuation_counts(counts: list[Counter[Ngram]]) -> list[Counter[Ngram]]:
    """Below the top order, Kneser-Ney counts the different words that precede an n-gram, where any can."""
    lower = [
        Counter(ngram[1:] for ngram in longer)
        + Counter({ngram: count for ngram, count in shorter.items() if ngram[0] == BEGIN})
        for shorter, longer in pairwise(counts)
    ]
    return [*lower, counts[-1]]


def _discounts(counts: list[Counter[Ngram]], enough: int) -> list[float] | None:
    """Ney's estimate n1 / (n1 + 2 n2) for each order, from the numbers of n-grams seen once and twice."""
    frequencies = [Counter(ngrams.values()) for ngrams in counts]
    if any(min(each[1], each[2]) < enough for each in frequencies):
        return None
    return [each[1] / (each[1] + 2 * each[2]) for each in frequencies]


def _discounted(counts: Mapping[Ngram, int], discount: float) -> dict[Ngram, float]:
    total = sum(counts.values())
    return {ngram: (count - discount) / total for ngram, count in counts.items()}


def _witten_bell(counts: Mapping[Ngram, int]) -> dict[Ngram, float]:
    total = sum(counts.values()) + len(counts)
    return {ngram: count / total for ngram, count in counts.items()}


def _add_history(model: NgramModel, history: Ngram, shares: dict[Ngram, float], interpolate: bool) -> None:
    """Give what the shares leave to the lower order: to all of its words, or only to those unseen here."""
    spare = 1 - sum(shares.values())
    lower = {ngram: 10 ** model.log_probs[ngram[1:]] for ngram in shares}
    unseen = 1 - sum(lower.values())
    if interpolate or unseen < _NO_MASS:
        shares = {ngram: share + spare * lower[ngram] for ngram, share in shares.items()}
        unseen = 1
    model.log_probs.update((ngram, log10(share)) for ngram, share in shares.items())
    model.backoffs[history] = log10(spare / unseen)


def _by_history(ngrams: Iterable[Ngram]) -> dict[Ngram, list[Ngram]]:
    groups = defaultdict(list)
    for ngram in ngrams:
        groups[ngram[:-1]].append(ngram)
    return groups


def prune_ngrams(model: NgramModel, threshold: float) -> NgramModel:
    """Relative-entropy pruning: each n-gram is judged as if it alone were removed."""
    kept: set[Ngram] = {ngram for ngram in model.log_probs if len(ngram) == 1}
    for history, ngrams in _by_history(model.log_probs).items():
        if not history:
            continue
        for ngram, entropy in zip(ngrams, _relative_entropies(model, history, ngrams)):
            if entropy >= log(1 + threshold):
                kept.update(ngram[:length] for length in range(2, len(ngram) + 1))
    pruned = NgramModel(
        model.order, {key: value for key, value in model.log_probs.items() if key in kept}, {}
    )
    for history, ngrams in sorted(_by_history(pruned.log_probs).items(), key=lambda item: len(item[0])):
        if history:
            spare, unseen = _unlisted_masses(pruned, ngrams)
            usable = min(spare, unseen) > _NO_MASS
            pruned.backoffs[history] = log10(spare / unseen) if usable else model.backoffs.get(history, 0.0)
    return pruned


def _unlisted_masses(model: NgramModel, ngrams: list[Ngram]) -> tuple[float, float]:
    """The probability of the words that a history does not list: after it, and at the next lower order."""
    spare = 1 - sum(10 ** model.log_probs[ngram] for ngram in ngrams)
    unseen = 1 - sum(10 ** model.log_prob(ngram[1:]) for ngram in ngrams)
    return max(spare, 0), max(unseen, 0)


def _relative_entropies(model: NgramModel, history: Ngram, ngrams: list[Ngram]) -> Iterable[float]:
    """What dropping each n-gram costs, in nats a word."""
    prefixes = (history[: end + 1] for end in range(len(history)))
    # A sentence begins as often as one ends.
    weight = 10 ** sum(model.log_prob((END,) if prefix == (BEGIN,) else prefix) for prefix in prefixes)
    spare, unseen = _unlisted_masses(model, ngrams)
    backoff = 10 ** model.backoffs.get(history, 0.0)
    for ngram in ngrams:
        own, lower = 10 ** model.log_probs[ngram], 10 ** model.log_prob(ngram[1:])
        new_backoff = (spare + own) / (unseen + lower)
        yield weight * (own * log(own / (new_backoff * lower)) + spare * log(backoff / new_backoff))
