"""dtk: the discriminative training toolkit. Its Python interface is imported on first use."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dtk.api import Alignment, DtkError, Model, Timed, Transcript, align_corpus, load, train

__all__ = ["Alignment", "DtkError", "Model", "Timed", "Transcript", "align_corpus", "load", "train"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'dtk' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("dtk.api"), name)


def __dir__() -> list[str]:
    return __all__
