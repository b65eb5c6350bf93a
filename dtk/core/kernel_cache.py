"""numba's disk cache, made quicker to open and aware of kernels that call into other files."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys


class _LeanEntries(CompileResultCacheImpl):
    def reduce(self, cres: Any) -> tuple:
        # Loading a callee's environment imports its module, often with scipy. Only its constants are used.
        *compiled, environments = super().reduce(cres)
        return *compiled, tuple(each for each in environments if each.consts)


class KernelCache(FunctionCache):
    _impl_class = _LeanEntries

    def __init__(self, function: Callable[..., Any], sources: Iterable[str]) -> None:
        super().__init__(function)
        digests = [hashlib.sha256(Path(source).read_bytes()).digest() for source in sorted(sources)]
        self._cache_file._source_stamp = digests

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import every function that it can compile, and scipy: half of its start-up.
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)
