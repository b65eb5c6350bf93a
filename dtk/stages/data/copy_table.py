from typing import Annotated, Any, Literal

from dtk.io import codecs
from dtk.io.fst import GRAPH
from dtk.io.lattices import LATTICE
from dtk.io.tables import read_table, write_table
from dtk.io.text import read_keyed
from dtk.stages.utterances import Job, each_utterance

Kind = Literal["matrix", "vector", "ints", "tokens", "posterior", "graph", "lattice"]
_CODECS: dict[Kind, codecs.Codec[Any]] = {
    "matrix": codecs.MATRIX,
    "vector": codecs.VECTOR,
    "ints": codecs.INTS,
    "tokens": codecs.TOKENS,
    "posterior": codecs.POSTERIOR,
    "graph": GRAPH,
    "lattice": LATTICE,
}


def copy_table(
    table_rspec: str,
    table_wspec: str,
    *,
    kind: Annotated[Kind, "What the table holds; alignments and word ids are ints."] = "matrix",
    utt2spk: Annotated[str, "Keep each of this file's speakers within one shard."] = "",
    job: Job = Job(),
) -> None:
    """Copy a table of any kind: to see it as text, index it, check it or take a shard.

    Every entry is validated on the way.

        dtk copy-table --kind=ints ark:exp/mono/ali.gz ark,t:-
    """
    groups = read_keyed(utt2spk, words=1) if utt2spk else None
    entries = read_table(table_rspec, _CODECS[kind], job.shard, groups=groups)
    write_table(table_wspec, _CODECS[kind], each_utterance(lambda key, value: value, entries, job))
