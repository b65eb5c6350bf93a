"""Back-off n-gram language models."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

BEGIN, END = "<s>", "</s>"
NEVER = -99.0  # ARPA's log probability for what cannot be predicted
Ngram = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class NgramModel:
    """Logs are to base 10, as in ARPA files. Each n-gram's history is listed too."""

    order: int
    log_probs: dict[Ngram, float]
    backoffs: dict[Ngram, float]  # by history; 0 where absent

    @property
    def words(self) -> list[str]:
        return [ngram[0] for ngram in self.log_probs if len(ngram) == 1 and ngram[0] not in (BEGIN, END)]

    def log_prob(self, ngram: Ngram) -> float:
        """Of the last word, given those before it."""
        total = 0.0
        while ngram not in self.log_probs:
            if not ngram:
                return NEVER
            total += self.backoffs.get(ngram[:-1], 0.0)
            ngram = ngram[1:]
        return total + self.log_probs[ngram]


@dataclass(frozen=True)
class Perplexity:
    sentences: int
    words: int
    unknown: int  # of the words; they are not scored
    log_prob: float  # base 10

    @property
    def value(self) -> float:
        """Per known word and sentence end."""
        return 10 ** min(-self.log_prob / (self.words - self.unknown + self.sentences), 300)


def measure_perplexity(model: NgramModel, sentences: Iterable[Sequence[str]]) -> Perplexity:
    count, words, unknown, total = 0, 0, 0, 0.0
    for sentence in sentences:
        count, words = count + 1, words + len(sentence)
        ngram: Ngram = (BEGIN,)
        for word in (*sentence, END):
            ngram = (*ngram, word)[-model.order :]
            if model.log_probs.get((word,), NEVER) > NEVER or word == END:
                total += model.log_prob(ngram)
            else:
                unknown += 1
    return Perplexity(count, words, unknown, total)
