import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError, some_of
from dtk.graph.arpa import write_arpa
from dtk.graph.dictionary import read_dictionary
from dtk.graph.ngram_training import NgramSettings, train_ngrams
from dtk.io.text import numbered_lines
from dtk.stages.graphs._sentences import Keyed, read_sentences, read_vocabulary

log = logging.getLogger(__name__)


def train_lm(
    text: str,
    arpa: str,
    *,
    settings: NgramSettings = NgramSettings(),
    lexicon: Annotated[Path | None, "Add each of this lexicon's words once, as a sentence."] = None,
    lang: Annotated[Path | None, "Likewise for a lang folder; other words become its unknown word."] = None,
    keyed: Keyed = True,
) -> None:
    """Train an n-gram language model on transcripts, and write it in the ARPA format.

    The smoothing is interpolated Kneser-Ney, or Witten-Bell for a tiny text.

        dtk train-lm --order=2 --lexicon=lexicon.txt data/train/text lm.arpa.gz
    """
    if lexicon and lang:
        raise DtkError("give --lexicon or --lang, not both")
    sentences, added = read_sentences(text, keyed), set()
    if lexicon:
        added = {entry.word for entry in read_dictionary(lexicon)}
    if lang:
        words, oov = set(read_vocabulary(lang)[0]), Path(lang) / "oov.txt"
        unknown = [word for _, word in numbered_lines(oov)] if oov.exists() else []
        sentences, added = _within(words, unknown, sentences), words - set(unknown)
    model = train_ngrams(chain(sentences, ([word] for word in sorted(added))), settings)
    write_arpa(arpa, model)
    counts = Counter(map(len, model.log_probs))
    log.info("%s", ", ".join(f"{count} {order}-grams" for order, count in sorted(counts.items())))


def _within(vocabulary: set[str], unknown: list[str], sentences: Iterable[list[str]]) -> Iterator[list[str]]:
    """The sentences with `unknown` in the place of each word outside the vocabulary."""
    missing: Counter[str] = Counter()
    for sentence in sentences:
        missing.update(word for word in sentence if word not in vocabulary)
        yield [kept for word in sentence for kept in ([word] if word in vocabulary else unknown)]
    if missing:
        fate = f"became {unknown[0]}" if unknown else "were left out"
        listed = some_of([word for word, _ in missing.most_common()], 10)
        log.warning("%d words of the text are not in the lang, and %s: %s", missing.total(), fate, listed)
