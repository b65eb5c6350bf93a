import logging
from pathlib import Path

from dtk.graph.hclg import TransitionScales, decoding_graph
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import read_transitions
from dtk.hmm.tree import read_tree
from dtk.io.fst import read_graph, write_graph

log = logging.getLogger(__name__)


def make_graph(
    lang: Path,
    grammar: str,
    tree: str,
    model: str,
    fst: str,
    *,
    scales: TransitionScales = TransitionScales(),
) -> None:
    """Build the decoding graph HCLG from a grammar G.

    dtk make-graph data/lang data/lang/G.fst exp/tree exp/final.mdl exp/HCLG.fst
    """
    language, lexicon = Lang.read(lang), read_graph(Path(lang, "L_disambig.fst"))
    graph = decoding_graph(
        language, lexicon, read_graph(grammar), read_tree(tree), read_transitions(model), scales
    )
    write_graph(fst, graph)
    log.info("%d states, %d arcs", graph.num_states, graph.num_arcs)
