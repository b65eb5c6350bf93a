import logging
from pathlib import Path

from dtk.core.errors import DtkError, some_of
from dtk.graph.arpa import read_arpa
from dtk.graph.grammar import grammar_graph
from dtk.io.fst import write_graph
from dtk.stages.graphs._sentences import read_vocabulary

log = logging.getLogger(__name__)
_UNKNOWN_WORD = "<unk>"


def compile_lm(lang: Path, arpa: str, fst: str) -> None:
    """Compile an ARPA language model into the grammar G.fst.

    Words that the lang lacks are dropped, with the n-grams that hold them.

        dtk compile-lm data/lang lm.arpa.gz data/lang/G.fst
    """
    word_ids, backoff_label = read_vocabulary(lang)
    model = read_arpa(arpa)
    ours, theirs = (
        {word for word in words if word.lower() != _UNKNOWN_WORD} for words in (word_ids, model.words)
    )
    if not ours & theirs:
        raise DtkError(
            f"{arpa}: none of its words ({some_of(model.words, 10)}) is in {lang}; does their case differ?"
        )
    if dropped := sorted(set(model.words) - set(word_ids)):
        level = logging.WARNING if theirs - ours else logging.INFO
        log.log(
            level, "dropped %d words of %s that the lang lacks: %s", len(dropped), arpa, some_of(dropped, 10)
        )
    if unused := sorted(ours - theirs):
        log.info(
            "%d of the lang's words are not in %s, so cannot be output: %s",
            len(unused),
            arpa,
            some_of(unused, 10),
        )
    graph = grammar_graph(model, word_ids, backoff_label)
    write_graph(fst, graph)
    log.info("%d states, %d arcs", graph.num_states, graph.num_arcs)
