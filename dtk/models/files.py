"""Model files: Kaldi's transition section, then a section whose first token tells the kind of model."""

from collections.abc import Callable
from pathlib import Path

from dtk.core.errors import DtkError
from dtk.families.family import InvalidParameters
from dtk.hmm.transitions import Transitions
from dtk.io.stream import Reader, reading, writing
from dtk.models.combination import Combination
from dtk.models.emissions import DTK_OPENING, KALDI_OPENING, read_mixtures
from dtk.models.hcrf import Hcrf
from dtk.models.hmm import Hmm
from dtk.models.memm import Memm
from dtk.models.model import Model


def _read_hmm(reader: Reader, transitions: Transitions) -> Hmm:
    return Hmm(transitions, read_mixtures(reader))


_READERS: dict[str, Callable[[Reader, Transitions], Model]] = {
    KALDI_OPENING: _read_hmm,
    DTK_OPENING: _read_hmm,
    Hcrf.OPENING: Hcrf.read,
    Memm.OPENING: Memm.read,
}


def _read_single(reader: Reader, transitions: Transitions) -> Model:
    if (token := reader.peek_token()) not in _READERS:
        raise reader.error(f"expected {' or '.join(_READERS)} after the transitions, found {token!r}")
    return _READERS[token](reader, transitions)


def read_model(name: str | Path) -> Model:
    with reading(name) as reader:
        transitions = Transitions.read(reader)
        try:
            if reader.peek_token() == Combination.OPENING:
                return Combination.read(reader, transitions, _read_single)
            return _read_single(reader, transitions)
        except InvalidParameters as error:
            raise reader.error(str(error)) from None


def read_hmm(name: str | Path) -> Hmm:
    """Read a model for a method that needs its mixtures."""
    if not isinstance(model := read_model(name), Hmm):
        raise DtkError(f"{name}: the model is not an HMM with mixture emissions")
    return model


def write_model(name: str | Path, model: Model, binary: bool = True) -> None:
    with writing(name, binary) as writer:
        model.transitions.write(writer)
        model.write_emissions(writer)
