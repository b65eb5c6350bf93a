import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated

from dtk.core.batch import batched
from dtk.core.graph import Graph
from dtk.graph.training import GraphCompiler
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import read_transitions
from dtk.hmm.tree import read_tree
from dtk.io.files import write_text
from dtk.io.fst import GRAPH, read_graph
from dtk.io.sharding import keys_of_shard
from dtk.io.tables import write_table
from dtk.io.text import read_keyed
from dtk.stages.threads import in_order
from dtk.stages.utterances import Job, each_utterance

log = logging.getLogger(__name__)
_BATCH_WORDS = 1_000
_WORDS_SHOWN = 20


def compile_train_graphs(
    lang: Path,
    tree: str,
    model: str,
    text: str,
    graphs_wspec: str,
    *,
    unknown_words: Annotated[Path | None, "List the words that the lexicon lacks here, with counts."] = None,
    job: Job = Job(),
) -> None:
    """Build each transcript's graph, for alignment and training.

    TEXT has a key and its words on each line. The graphs hold no transition probabilities, so they serve
    every model that has this tree.

        dtk compile-train-graphs data/lang exp/tree exp/0.mdl data/train/text ark:exp/graphs.ark
    """
    language, lexicon = Lang.read(lang), read_graph(Path(lang, "L.fst"))
    compiler = GraphCompiler(language, lexicon, read_tree(tree), read_transitions(model))
    transcripts = read_keyed(text)
    keys = keys_of_shard({key: len(line) for key, line in transcripts.items()}, job.shard)
    unknown: Counter[str] = Counter()

    def word_ids(key: str, line: str) -> list[int]:
        return language.word_ids(line.split(), unknown)

    def compile_batch(batch: dict[str, list[int]]) -> Iterable[tuple[str, Graph]]:
        return zip(batch, compiler.compile_all(list(batch.values())))

    # Counting is not for threads, and it is the compiling that takes the time.
    numbered = each_utterance(
        word_ids, ((key, transcripts[key]) for key in keys), replace(job, num_threads=1)
    )
    batches = map(dict, batched(numbered, _BATCH_WORDS, lambda entry: len(entry[1]) + 1))
    compiled = in_order(compile_batch, batches, job.num_threads)
    write_table(graphs_wspec, GRAPH, chain.from_iterable(compiled))
    if unknown:
        shown = ", ".join(f"{word} ({count})" for word, count in unknown.most_common(_WORDS_SHOWN))
        log.warning(
            "%s: %d words, %d distinct, are not in the lexicon; the commonest: %s",
            text,
            unknown.total(),
            len(unknown),
            shown,
        )
    if unknown_words:
        write_text(Path(unknown_words), "".join(f"{count} {word}\n" for word, count in unknown.most_common()))
