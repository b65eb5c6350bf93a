from dtk.core.arrays import Array
from dtk.hmm.alignment import convert_alignment
from dtk.hmm.transitions import read_transitions
from dtk.hmm.tree import read_tree
from dtk.io.codecs import INTS
from dtk.io.tables import read_table, write_table
from dtk.stages.utterances import Job, each_utterance


def convert_ali(
    old_model: str, new_model: str, new_tree: str, ali_rspec: str, ali_wspec: str, *, job: Job = Job()
) -> None:
    """Convert alignments to a model with another tree, and the same phones and HMMs.

    dtk convert-ali mono/final.mdl tri/0.mdl tri/tree ark:mono/ali.ark ark:tri/ali.ark
    """
    old, new, tree = read_transitions(old_model), read_transitions(new_model), read_tree(new_tree)
    new.check_tree(tree)

    def convert(key: str, alignment: Array) -> Array:
        return convert_alignment(old, new, tree, alignment)

    write_table(ali_wspec, INTS, each_utterance(convert, read_table(ali_rspec, INTS, job.shard), job))
