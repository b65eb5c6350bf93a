from collections.abc import Iterator

from dtk.core.arrays import Array
from dtk.core.graph import Graph
from dtk.hmm.forced import Aligner, Forcing
from dtk.io.codecs import FEATURES, INTS
from dtk.io.fst import GRAPH
from dtk.io.tables import lookup_table, read_table, table_writer
from dtk.models.files import read_model
from dtk.models.hmm import Hmm
from dtk.stages.batches import BATCH_FRAMES, Scored, work_in_batches
from dtk.stages.feature_settings import check_features
from dtk.stages.utterances import Job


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
    frames = BATCH_FRAMES if isinstance(scorer, Hmm) else 1  # Other models' scores can be wide tables.

    def work(batch: Scored[Graph]) -> Iterator[tuple[str, Array]]:
        paths = batch.with_items(aligner.lattices(batch.items, batch.scores, batch.lengths))
        return zip(paths.keys, (path.transitions for path in paths.items))

    def fetch(key: str, feats: Array) -> Graph:
        return graphs.require(key)

    with lookup_table(graphs_rspec, GRAPH) as graphs, table_writer(ali_wspec, INTS) as write:
        utterances = read_table(feats_rspec, FEATURES, job.shard)
        work_in_batches(scorer, fetch, work, lambda entry: write(*entry), utterances, job, frames)
