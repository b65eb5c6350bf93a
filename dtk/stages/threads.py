"""`map` on threads, of which the caller's is one, so that there are no more of them than cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_AHEAD = 3  # items for each thread, so that the others have work while the caller's is busy
_Task = tuple[Future[Result], Callable[[], Result]]


def in_order(work: Callable[[Item], Result], items: Iterable[Item], num_threads: int) -> Iterator[Result]:
    """Each item's result. The same error is raised, after the same results, on any number of threads.

    Only the caller's thread reads items and takes results, so its files and sums stay in one core's cache.
    """
    if num_threads == 1:
        yield from map(work, items)
        return
    pool, pending = ThreadPoolExecutor(num_threads - 1), deque[_Task[Result]]()
    try:
        for call in _calls(work, items):
            pending.append((pool.submit(call), call))
            if len(pending) == _AHEAD * num_threads:
                yield _first_result(pending)
        while pending:
            yield _first_result(pending)
    finally:
        pool.shutdown(cancel_futures=True)


def _calls(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Callable[[], Result]]:
    """An error in reading becomes the last call, and so waits its turn."""
    try:
        for item in items:
            yield partial(work, item)
    except Exception as error:
        yield partial(_raise, error)


def _raise(error: Exception) -> Result:  # type: ignore[type-var]
    raise error


def _first_result(pending: deque[_Task[Result]]) -> Result:
    """Rather than wait for it, take over tasks that no other thread has begun."""
    for place in range(len(pending)):
        if pending[0][0].done():
            break
        future, call = pending[place]
        if future.cancel():
            pending[place] = (future := Future()), call
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)
    return pending.popleft()[0].result()
