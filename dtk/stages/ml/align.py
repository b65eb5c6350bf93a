from dtk.core.arrays import Array
from dtk.hmm.forced import Aligner, Forcing
from dtk.io.codecs import FEATURES, INTS
from dtk.io.fst import GRAPH
from dtk.io.tables import lookup_table, read_table, write_table
from dtk.models.files import read_model
from dtk.stages.feature_settings import check_features
from dtk.stages.utterances import Job, each_utterance


def align(
    model: str,
    graphs_rspec: str,
    feats_rspec: str,
    ali_wspec: str,
    *,
    forcing: Forcing = Forcing(),
    job: Job = Job(),
) -> None:
    """Find each utterance's best path through its training graph, as transition ids.

    dtk align exp/tri/final.mdl ark:graphs.ark scp:feats.scp ark:ali.ark
    """
    check_features(model, feats_rspec)
    scorer = read_model(model)
    aligner = Aligner(scorer.transitions, forcing)
    with lookup_table(graphs_rspec, GRAPH) as graphs:

        def work(key: str, feats: Array) -> Array:
            return aligner.alignment(graphs.require(key), scorer.score(feats))

        write_table(ali_wspec, INTS, each_utterance(work, read_table(feats_rspec, FEATURES, job.shard), job))
