import logging
from pathlib import Path
from typing import Annotated

from dtk.core.arrays import Array
from dtk.graph.hclg import TransitionScales
from dtk.graph.phone_graph import PhoneCounts, phone_graph
from dtk.hmm.alignment import phone_segments
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import read_transitions
from dtk.hmm.tree import read_tree
from dtk.io.codecs import INTS
from dtk.io.fst import write_graph
from dtk.io.tables import read_table
from dtk.stages.utterances import Job, each_utterance

log = logging.getLogger(__name__)


def make_phone_graph(
    lang: Path,
    tree: str,
    model: str,
    ali_rspec: str,
    fst: str,
    *,
    order: Annotated[int, "The order of the phone n-gram."] = 2,
    weigh_positions: Annotated[
        bool, "Weigh a phone's places in words by their counts: a larger graph."
    ] = False,
    scales: TransitionScales = TransitionScales(),
    job: Job = Job(),
) -> None:
    """Build the denominator graph for lattice-free training: a phone n-gram, counted in alignments.

    dtk make-phone-graph data/lang exp/tree exp/final.mdl ark:exp/ali.ark exp/den.fst
    """
    transitions, context = read_transitions(model), read_tree(tree)
    counts = PhoneCounts(Lang.read(lang), transitions, order)

    def split(key: str, alignment: Array) -> tuple[Array, Array]:
        return alignment, phone_segments(transitions, alignment).phones

    for _, (alignment, phones) in each_utterance(split, read_table(ali_rspec, INTS, job.shard), job):
        counts.add(alignment, phones)
    graph = phone_graph(counts, context, scales, weigh_positions)
    write_graph(fst, graph)
    log.info("%d states, %d arcs", graph.num_states, graph.num_arcs)
