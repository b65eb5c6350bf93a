from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.core.lattice import Lattice
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import read_transitions
from dtk.io.ctm import CtmEntry, write_ctm
from dtk.io.data import read_segments
from dtk.lattice.boundaries import split_words
from dtk.lattice.mbr import timed_words
from dtk.lattice.scales import Scales
from dtk.lattice.vocabulary import non_words
from dtk.stages.feature_settings import FrameShift, seconds_per_frame
from dtk.stages.lattices._shared import each_lattice
from dtk.stages.utterances import Job


def lattice_to_ctm(
    lang: Path,
    model: str,
    lattice_rspec: str,
    ctm: str,
    *,
    segments: Annotated[str | Path | None, "Give times within recordings, by this segments file."] = None,
    frame_shift: FrameShift = None,
    channel: Annotated[str, "The channel column, which must match the reference's."] = "1",
    decode_mbr: Annotated[bool, "Minimise expected word errors; otherwise take the best path."] = True,
    scales: Scales = Scales(),
    job: Job = Job(),
) -> None:
    """Write words with times and confidences, in NIST's CTM format.

    dtk lattice-to-ctm --segments=data/test/segments lang final.mdl ark:lat.ark test.ctm
    """
    shift = seconds_per_frame(model, frame_shift)
    if channel.split() != [channel]:
        raise DtkError("--channel must be one word")
    transitions = read_transitions(model)
    language = Lang.for_model(lang, transitions)
    ignored, places = non_words(language), read_segments(segments) if segments else None

    def work(key: str, lattice: Lattice) -> list[CtmEntry]:
        if places is not None and key not in places:
            raise UnusableUtterance(f"no entry for {key} in {segments}")
        recording, offset = places[key][:2] if places else (key, 0.0)
        lattice = split_words(lattice, transitions, language)
        found = timed_words(lattice, scales.costs(lattice), mbr=decode_mbr)
        return [
            CtmEntry(recording, channel, start, end, language.words.name(word), confidence)
            for word, start, end, confidence in found.in_seconds(shift, offset)
            if word not in ignored
        ]

    write_ctm(ctm, (entry for _, entries in each_lattice(work, lattice_rspec, job) for entry in entries))
