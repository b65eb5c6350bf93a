"""The decoding graph HCLG, by the steps of Kaldi's mkgraph.sh."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np

from dtk.core.checks import check_range
from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.graph.expansion import HmmExpander, add_self_loops
from dtk.graph.network import Network
from dtk.graph.reduction import merge_states, remove_local_epsilons, spread_weights
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import Tree
from dtk.io.fst import read_graph, write_graph

_TIE_COST = 0.01
_COST_STEP = 1 / 1024  # OpenFst's tolerance, within which determinization has already rounded.


@dataclass(frozen=True)
class TransitionScales:
    transition_scale: Annotated[float, "The scale on the choice of the next HMM state."] = 1.0
    self_loop_scale: Annotated[float, "The scale on the choice between staying in a state and leaving."] = 0.1

    def __post_init__(self) -> None:
        check_range(0, 100, **vars(self))


def decoding_graph(
    lang: Lang,
    lexicon: Graph,
    grammar: Graph,
    tree: Tree,
    transitions: Transitions,
    scales: TransitionScales = TransitionScales(),
) -> Graph:
    """`lexicon` is L_disambig, and `grammar` is G."""
    import kaldifst

    lang.check_model(transitions)
    expander = HmmExpander(tree, transitions)
    if not np.isin(lexicon.ilabel, [0, *lang.topology.phones, *lang.disambig]).all():
        raise DtkError("L_disambig.fst reads a phone that has no HMM")
    if len(strange := np.setdiff1d(np.append(grammar.ilabel, grammar.olabel), list(lang.words.names))):
        raise DtkError(
            f"the grammar was made with another lang folder: word {strange[0]} is not in words.txt"
        )

    left, right = _to_fst(_with_ties_broken(lang, lexicon)), _to_fst(grammar)
    kaldifst.arcsort(left, "olabel")
    kaldifst.arcsort(right, "ilabel")
    lg = kaldifst.compose(left, right)
    if lg.start < 0:
        raise DtkError("the grammar has no sentence that the lexicon can say")
    _determinize(lg)
    lg = _to_fst(spread_weights(merge_states(_to_network(lg), step=_COST_STEP)).graphs()[0])
    clg, meanings = kaldifst.compose_context(lang.disambig, tree.width, tree.centre, lg)

    # A label of CLG is a phone in its window, a disambiguation symbol (as one number up to 0), or epsilon.
    net = _to_network(clg)
    no_phone = [0] * tree.width
    windows = np.array([each if each and max(each) > 0 else no_phone for each in meanings], np.int32)
    marks = np.where(net.ilabel > 0, net.ilabel + transitions.num_ids, 0)
    net = expander.expand(replace(net, ilabel=marks), windows[net.ilabel])
    costs = np.append(transitions.costs(scales.transition_scale, 0), np.zeros(len(meanings)))
    hclg = _to_fst(replace(net, cost=net.cost + costs[net.ilabel]).graphs()[0])
    _determinize(hclg)
    net = _to_network(hclg)
    net = replace(net, ilabel=np.where(net.ilabel > transitions.num_ids, 0, net.ilabel))
    net = remove_local_epsilons(merge_states(remove_local_epsilons(net), step=_COST_STEP))
    net = add_self_loops(net, transitions, epsilons=True)
    return replace(net, cost=net.cost + transitions.costs(0, scales.self_loop_scale)[net.ilabel]).graphs()[0]


def _with_ties_broken(lang: Lang, lexicon: Graph) -> Graph:
    """Make #2, #3... cost a little, so that rounding does not choose among equally likely homophones."""
    costs = np.zeros(max(lexicon.ilabel.max(), *lang.disambig, 0) + 1)
    costs[lang.disambig[2:]] = _TIE_COST * np.arange(1, len(lang.disambig) - 1)
    return replace(lexicon, cost=lexicon.cost + costs[lexicon.ilabel])


def _determinize(fst: Any) -> None:
    import kaldifst

    try:
        kaldifst.determinize_star(fst, use_log=True)
    except RuntimeError:
        raise DtkError("the graph cannot be determinized: the grammar gives some input two outputs") from None


# kaldifst exchanges whole graphs only through files.
def _to_fst(graph: Graph) -> Any:
    import kaldifst

    with TemporaryDirectory() as folder:
        write_graph(path := Path(folder, "graph.fst"), graph)
        return kaldifst.StdVectorFst.read(str(path))


def _to_network(fst: Any) -> Network:
    import kaldifst

    with TemporaryDirectory() as folder:
        if not kaldifst.StdConstFst(fst).write(str(path := Path(folder, "graph.fst"))):
            raise DtkError(f"{path}: cannot write this scratch file; set TMPDIR to a disk with room")
        return Network.of(read_graph(path))
