from typing import Annotated

from dtk.infer.search import Beams
from dtk.io.codecs import INTS
from dtk.io.tables import write_columns
from dtk.models.recogniser import Decoding, Recogniser
from dtk.stages.decoding._recognise import recognised
from dtk.stages.utterances import Job


def decode(
    model: str,
    graph: str,
    feats_rspec: str,
    words_wspec: str,
    *,
    decoding: Decoding = Decoding(Beams(min_active=20)),
    alignments: Annotated[str, "Also write the best paths' transition ids to this wspecifier."] = "",
    job: Job = Job(),
) -> None:
    """Search a decoding graph and write the word ids of each best path.

    dtk decode final.mdl HCLG.fst scp:feats.scp ark,t:words.int
    """
    paths = recognised(Recogniser.state_lattice, 0.0, model, graph, feats_rspec, decoding, job)
    rows = ((key, (path.word[path.word != 0], path.transitions)) for key, path in paths)
    write_columns(rows, (words_wspec, INTS), (alignments, INTS))
