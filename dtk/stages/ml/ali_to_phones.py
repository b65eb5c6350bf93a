from pathlib import Path
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.hmm.alignment import Segments, phone_segments
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import read_transitions
from dtk.io.codecs import INTS, TOKENS
from dtk.io.files import open_output
from dtk.io.tables import read_table, write_table
from dtk.stages.feature_settings import FrameShift, seconds_per_frame
from dtk.stages.utterances import Job, each_utterance


def ali_to_phones(
    model: str,
    ali_rspec: str,
    output: str,
    *,
    per_frame: Annotated[bool, "Write a phone for every frame."] = False,
    ctm_output: Annotated[bool, "Write a CTM file with each phone's times; OUTPUT is a file name."] = False,
    frame_shift: FrameShift = None,
    lang: Annotated[Path | None, "Write the phones' names from this lang folder, not their ids."] = None,
    job: Job = Job(),
) -> None:
    """Write the phones of each alignment.

    dtk ali-to-phones --lang=data/lang exp/final.mdl ark:exp/ali.ark ark,t:-
    """
    if per_frame and ctm_output:
        raise DtkError("give --per-frame or --ctm-output, not both")
    transitions = read_transitions(model)
    names = {phone: str(phone) for phone in transitions.topology.phones}
    if lang:
        names = Lang.for_model(lang, transitions).phones.names

    def split(key: str, alignment: Array) -> Segments:
        return phone_segments(transitions, alignment)

    found = each_utterance(split, read_table(ali_rspec, INTS, job.shard), job)
    if ctm_output:
        shift = seconds_per_frame(model, frame_shift)
        with open_output(output) as file:
            for key, segments in found:
                for phone, start, length in zip(*(column.tolist() for column in segments)):
                    times = f"{start * shift:.3f} {length * shift:.3f}"
                    file.write(f"{key} 1 {times} {names[phone]}\n".encode())
        return
    table = ((key, each.phones.repeat(each.lengths if per_frame else 1)) for key, each in found)
    if lang:
        write_table(output, TOKENS, ((key, [names[phone] for phone in ids.tolist()]) for key, ids in table))
    else:
        write_table(output, INTS, table)
