"""How long utterances are, relative to one another, without decoding any audio."""

import math
from collections.abc import Mapping
from contextlib import closing

from dtk.core.errors import DtkError
from dtk.io.codecs import FEATURES
from dtk.io.data import DataFolder
from dtk.io.scripts import Script
from dtk.io.sharding import or_average


def relative_durations(data: DataFolder) -> dict[str, float]:
    """Milliseconds if the folder records times, and otherwise the bytes of the features or the audio."""
    known: Mapping[str, float]
    if "utt2dur" in data.extras:
        known = {key: _milliseconds(key, text) for key, text in data.extras["utt2dur"].items()}
    elif data.segments:
        known = {key: 1000 * (each.end - each.start) for key, each in data.segments.items() if each.end > 0}
    else:
        with closing(Script("", FEATURES, data.feats or data.wav)) as script:
            known = script.sizes()
    return or_average(known, data.utterances)


def _milliseconds(key: str, seconds: str) -> float:
    try:
        if 0 <= (value := 1000 * float(seconds)) < math.inf:
            return value
    except ValueError:
        pass
    raise DtkError(f"utt2dur: {key}: expected a duration in seconds such as 1.25, found {seconds!r}")
