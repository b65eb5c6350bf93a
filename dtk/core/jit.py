"""Compiled kernels. numba is slow to start, so it is imported only when one is first called."""

import importlib.util
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from typing import Any

_starting = threading.Lock()


class kernel:
    """Decorates a function of arrays and scalars. It is compiled once, cached on disk and frees the GIL.

    Indices are not checked, so validate them first. Kernels may call one another.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self._function = function
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled()(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """What numba sees when another kernel names this one."""
        return self._compiled()._numba_type_

    def _compiled(self) -> Any:
        with _starting:
            if self._dispatcher is None:
                import numba

                self._dispatcher = numba.njit(nogil=True, error_model="numpy")(self._function)
                with suppress(RuntimeError):  # With nowhere to write a cache, each process compiles.
                    self._dispatcher.enable_caching()
            return self._dispatcher


def lazy_module(name: str) -> Any:
    """A module that needs numba, and is loaded only if a kernel that uses it has to be compiled."""
    if name not in sys.modules:
        spec: Any = importlib.util.find_spec(name)
        spec.loader = importlib.util.LazyLoader(spec.loader)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
