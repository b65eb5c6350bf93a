"""Compiled kernels. numba is slow to start, so it is imported only when one is first called."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, ClassVar

_starting = threading.Lock()


class kernel:
    """Decorates a function of arrays and scalars. It is compiled once, cached on disk and frees the GIL.

    Indices are not checked, so validate them first. Kernels may call one another.
    """

    _options: ClassVar[dict[str, Any]] = {}

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.interpreted = function
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any) -> Any:
        return (self._dispatcher or self._compiled())(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """What numba sees when another kernel names this one."""
        return self._compiled()._numba_type_

    def _compiled(self) -> Any:
        with _starting:
            if self._dispatcher is None:
                import numba

                from dtk.core.kernel_cache import KernelCache

                dispatcher = numba.njit(nogil=True, error_model="numpy", **self._options)(self.interpreted)
                with suppress(RuntimeError):  # With nowhere to write a cache, each process compiles.
                    dispatcher._cache = KernelCache(self.interpreted, self._sources())
                self._dispatcher = dispatcher
            return self._dispatcher

    def _sources(self) -> set[str]:
        """The files whose code is compiled into this kernel."""
        code = self.interpreted.__code__
        sources = {code.co_filename}
        for used in map(self.interpreted.__globals__.get, code.co_names):
            if isinstance(used, kernel) and used is not self:
                sources |= used._sources()
            elif isinstance(used, LazyModule):
                sources.add(used.source())
        return sources


class inner_kernel(kernel):
    """A kernel for other kernels' loops, which must neither make nor return an array.

    It is spared numba's reference counts, which cost two atomic operations for each array in each call.
    """

    _options: ClassVar[dict[str, Any]] = {"_nrt": False}


class LazyModule(ModuleType):
    """A module that needs numba, and is imported only if a kernel that uses it has to be compiled."""

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self.__name__), name)

    def source(self) -> str:
        return str(find_spec(self.__name__).origin)  # type: ignore[union-attr]
