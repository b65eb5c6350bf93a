"""What latgen and decode share."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

from dtk.core.arrays import Array
from dtk.core.errors import naming
from dtk.core.lattice import Lattice
from dtk.hmm.graph_fit import check_graph
from dtk.io.codecs import FEATURES
from dtk.io.fst import read_graph
from dtk.io.tables import read_table
from dtk.models.files import read_model
from dtk.models.recogniser import Decoding, Recogniser, Warn
from dtk.stages.feature_settings import check_features
from dtk.stages.utterances import Job, each_utterance

log = logging.getLogger(__name__)


def recognised(
    method: Callable[[Recogniser, Array, float, Warn], Lattice],
    lattice_beam: float,
    model: str,
    graph: str,
    feats_rspec: str,
    decoding: Decoding,
    job: Job,
) -> Iterator[tuple[str, Lattice]]:
    check_features(model, feats_rspec)
    scorer, fst = read_model(model), read_graph(graph)
    with naming(f"{graph} with {model}"):
        recogniser = Recogniser(scorer, fst, decoding)
        check_graph(scorer.transitions, fst)

    def work(key: str, feats: Array) -> Lattice:
        return method(recogniser, feats, lattice_beam, partial(log.warning, "%s: %s", key))

    return each_utterance(work, read_table(feats_rspec, FEATURES, job.shard), job)
