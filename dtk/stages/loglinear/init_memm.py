import numpy as np

from dtk.core.arrays import Array
from dtk.core.errors import naming
from dtk.hmm.alignment import check_alignment
from dtk.io.codecs import INTS
from dtk.io.tables import read_table
from dtk.models.files import read_hmm, write_model
from dtk.models.memm import Memm, MemmStart
from dtk.stages.utterances import Job, each_utterance


def init_memm(model: str, ali_rspec: str, model_out: str, *, start: MemmStart = MemmStart()) -> None:
    """Make a maximum entropy Markov model with a GMM-HMM's states and components.

    The alignments say how common each state is.

        dtk init-memm exp/mono/final.mdl ark:ali.ark exp/memm/0.mdl
    """
    hmm = read_hmm(model)
    counts = np.zeros(len(hmm.pdfs))

    def counted(key: str, alignment: Array) -> Array:
        check_alignment(hmm.transitions, alignment)
        return np.bincount(alignment, minlength=len(counts))

    for _, each in each_utterance(counted, read_table(ali_rspec, INTS), Job()):
        counts += each
    with naming(model):
        memm = Memm.from_hmm(hmm, counts, start)
    write_model(model_out, memm)
