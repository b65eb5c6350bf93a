from typing import Annotated

from dtk.io.lattices import LATTICE
from dtk.io.tables import write_table
from dtk.models.recogniser import LATTICE_BEAM, Decoding, Recogniser
from dtk.stages.decoding._recognise import recognised
from dtk.stages.utterances import Job


def latgen(
    model: str,
    graph: str,
    feats_rspec: str,
    lattice_wspec: str,
    *,
    decoding: Decoding = Decoding(),
    lattice_beam: Annotated[
        float, "Keep the paths that cost at most this much more than the best."
    ] = LATTICE_BEAM,
    determinize_lattice: Annotated[bool, "Keep only the best alignment of each word sequence."] = True,
    job: Job = Job(),
) -> None:
    """Search a decoding graph and write compact lattices.

    dtk latgen --beam=13 --lattice-beam=7 final.mdl HCLG.fst scp:feats.scp ark:lat.ark
    """
    method = Recogniser.lattice if determinize_lattice else Recogniser.state_lattice
    write_table(
        lattice_wspec, LATTICE, recognised(method, lattice_beam, model, graph, feats_rspec, decoding, job)
    )
