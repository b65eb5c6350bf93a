from pathlib import Path
from typing import Annotated, Literal

from dtk.core.lattice import Lattice
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import read_transitions
from dtk.lattice.boundaries import split_phones, split_words
from dtk.stages.lattices._shared import map_lattices
from dtk.stages.utterances import Job


def lattice_split(
    lang: Path,
    model: str,
    lattice_rspec: str,
    lattice_wspec: str,
    *,
    unit: Annotated[Literal["word", "phone"], "What each arc is to hold."] = "word",
    job: Job = Job(),
) -> None:
    """Write equivalent lattices with one word or pause, or one phone, on each arc.

    dtk lattice-split lang final.mdl ark:lat.ark ark:words.ark
    """
    transitions = read_transitions(model)
    language = Lang.for_model(lang, transitions)

    def work(key: str, lattice: Lattice) -> Lattice:
        return (
            split_words(lattice, transitions, language)
            if unit == "word"
            else split_phones(lattice, transitions)
        )

    map_lattices(work, lattice_rspec, lattice_wspec, job)
