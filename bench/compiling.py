"""Compiles every kernel afresh, for the argument types that the cache shows it has been called with."""

from importlib import import_module
from pathlib import Path

from numba.core.caching import NullCache

import dtk
from dtk.core.jit import kernel


def all_kernels() -> set[kernel]:
    root = Path(dtk.__file__).parent
    paths = (path for path in root.rglob("*.py") if "kernel\ndef " in path.read_text())
    modules = (import_module(".".join(path.relative_to(root.parent).with_suffix("").parts)) for path in paths)
    return {each for module in modules for each in vars(module).values() if isinstance(each, kernel)}


if __name__ == "__main__":
    signatures = {}
    for dispatcher in (each._compiled() for each in all_kernels()):
        signatures[dispatcher] = {key[0] for key in dispatcher._cache._cache_file._load_index()}
        dispatcher._cache = NullCache()
    for dispatcher, known in signatures.items():
        for signature in known:
            dispatcher.compile(signature)
    print(f"{sum(map(bool, signatures.values()))} of {len(signatures)} kernels")
