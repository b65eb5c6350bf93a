"""Two ways to share work among threads. Both give the results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from threading import Condition, Lock
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_order(work: Callable[[Item], Result], items: Iterable[Item], num_threads: int) -> Iterator[Result]:
    """`map` on threads, for work that outweighs the reading. The caller's thread reads a few items ahead."""
    if num_threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(num_threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * num_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def in_turns(
    work: Callable[[Item], Result], consume: Callable[[Result], None], items: Iterator[Item], num_threads: int
) -> None:
    """`consume(work(item))` for each item, of which none is None, when all three steps take time.

    Each thread reads, works and consumes, so an item stays in one core's cache and no thread is a bottleneck.
    Items are read and consumed one at a time, in order. A result that is early is left for whichever thread
    consumes the one before it. So is an error, so that the same one is raised on any number of threads.
    """
    reading, progress = Lock(), Condition()
    waiting: dict[int, Callable[[], None]] = {}
    taken = consumed = 0
    ended = failed = False

    def take() -> bool:
        """Work on the next item, if there is one."""
        nonlocal taken, ended
        with progress:
            progress.wait_for(lambda: failed or taken < consumed + 2 * num_threads)
        try:
            with reading:
                if ended or failed:
                    return False
                number, taken, ended = taken, taken + 1, True
                if (item := next(items, None)) is None:
                    return False
                ended = False
            waiting[number] = partial(consume, work(item))
        except Exception as error:
            waiting[number] = partial(_raise, error)
        return True

    def run() -> None:
        nonlocal consumed, failed
        try:
            while take():
                while due := waiting.pop(consumed, None):
                    due()
                    with progress:
                        consumed += 1
                        progress.notify_all()
        except BaseException:
            with progress:
                failed = True
                progress.notify_all()
            raise

    with ThreadPoolExecutor(num_threads) as pool:
        others = [pool.submit(run) for _ in range(num_threads - 1)]
        run()
        for other in others:
            other.result()


def _raise(error: Exception) -> None:
    raise error
