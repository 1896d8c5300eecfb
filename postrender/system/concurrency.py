"""Thread helpers for I/O-bound work, such as API requests."""

from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

_MAX_WORKERS = 32


def map_concurrently[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """Call `function` on each of `items` in a thread pool, and return the results in order.

    An exception cancels the calls that have not started.
    """
    pool = ThreadPoolExecutor(_MAX_WORKERS)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def run_in_background[Result](function: Callable[[], Result]) -> Callable[[], Result]:
    """Start `function` in a thread, and return a callable that waits for its result."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function)
    pool.shutdown(wait=False)
    return future.result


class SingleFlightCache[Key: Hashable, Value]:
    """A cache that computes each value once, however many threads request it."""

    def __init__(self) -> None:
        self._futures: dict[Key, Future[Value]] = {}

    def get_or_compute(self, key: Key, compute: Callable[[], Value]) -> Value:
        """Return the value for `key`, calling `compute` on first use. Exceptions are cached too."""
        new_future: Future[Value] = Future()
        future = self._futures.setdefault(key, new_future)
        if future is new_future:
            try:
                future.set_result(compute())
            except BaseException as error:
                future.set_exception(error)
        return future.result()
