"""Held-out speech from a corpus with any number of speakers."""

import logging
from dataclasses import replace

from dtk.core.errors import DtkError
from dtk.io.data import DataFolder

log = logging.getLogger(__name__)
_FEWEST_SPEAKERS, _PARTS = 5, 10


def with_enough_speakers(data: DataFolder) -> DataFolder:
    """With no speaker to spare, each one's utterances are dealt into parts that pass for speakers."""
    if len(speakers := data.spk2utt) >= _FEWEST_SPEAKERS:
        return data
    if len(data.utt2spk) < _PARTS:
        raise DtkError(f"a recogniser needs at least {_PARTS} utterances, and there are {len(data.utt2spk)}")
    log.warning(
        "with %d speaker(s), utterances are held out in place of speakers: expect more errors on new voices",
        len(speakers),
    )
    dealt = {key: f"{name}.{n % _PARTS}" for name, keys in speakers.items() for n, key in enumerate(keys)}
    return replace(data, utt2spk=dealt).subset(dealt)
