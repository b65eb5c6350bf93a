from dtk.core.errors import naming
from dtk.models.files import read_hmm, write_model
from dtk.models.hcrf import Hcrf
from dtk.models.loglinear import Start


def init_hcrf(model: str, model_out: str, *, start: Start = Start()) -> None:
    """Make a hidden conditional random field that has a GMM-HMM's posteriors.

    latgen and decode take it with the HMM's graph, and acc-disc and acc-lattice-free accumulate for it.

        dtk init-hcrf exp/mono/final.mdl exp/hcrf/0.mdl
    """
    hmm = read_hmm(model)
    with naming(model):
        hcrf = Hcrf.from_hmm(hmm, start)
    write_model(model_out, hcrf)
