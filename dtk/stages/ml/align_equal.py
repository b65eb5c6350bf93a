from dtk.core.arrays import Array
from dtk.hmm.equal_alignment import equal_alignment
from dtk.hmm.transitions import read_transitions
from dtk.io.codecs import FEATURES, INTS
from dtk.io.fst import GRAPH
from dtk.io.tables import lookup_table, read_table, write_table
from dtk.stages.utterances import Job, each_utterance


def align_equal(model: str, graphs_rspec: str, feats_rspec: str, ali_wspec: str, *, job: Job = Job()) -> None:
    """Share each utterance's frames equally along a path of its graph, for a flat start.

    The path is random, and depends only on the graph and the key.

        dtk align-equal exp/0.mdl ark:exp/graphs.ark scp:feats.scp ark:exp/ali.ark
    """
    transitions = read_transitions(model)
    with lookup_table(graphs_rspec, GRAPH) as graphs:

        def align(key: str, feats: Array) -> Array:
            return equal_alignment(graphs.require(key), transitions, len(feats), seed=key)

        write_table(ali_wspec, INTS, each_utterance(align, read_table(feats_rspec, FEATURES, job.shard), job))
